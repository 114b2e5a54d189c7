"""Write an audit's folder as it stands after the decisions so far."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from labelsift.auditing import Assessment, load_assessment, save_assessment
from labelsift.auditing.folder import FINDINGS, REPORT, SUMMARY
from labelsift.data import Dataset
from labelsift.review.decisions import FILE_NAME as DECISIONS
from labelsift.review.decisions import Decision, DecisionStore, read_decisions
from labelsift.review.inputs import find_inputs, keep_inputs
from labelsift.review.learning import updated
from labelsift.review.matching import RowFinder
from labelsift.review.report import write_report


def save_audit(
    audit: Assessment, dataset: Dataset | None, folder: Path, decisions: Mapping[int, Decision]
) -> dict[int, Decision]:
    """Add `decisions` to those that the folder holds already, and return them all."""
    store = DecisionStore(folder, audit)
    store.carry_over()
    save_assessment(audit, folder)
    keep_inputs(dataset, folder)
    stored = store.read()
    if new := {row: each for row, each in decisions.items() if stored.get(row) != each}:
        store.record(new)
    now = updated(audit, stored | new)
    if now is not audit:
        _replace_findings(now, folder)
    write_report(now, dataset, folder / REPORT)
    return stored | new


def refresh(folder: Path, reviewed: Assessment, dataset: Dataset | None) -> int:
    """Bring the files that people read up to date after a review, and count the decisions."""
    audit = load_assessment(folder)
    if RowFinder(audit).edition != RowFinder(reviewed).edition:  # audited again meanwhile
        dataset = find_inputs(audit, folder)[0]
    decisions = read_decisions(folder, audit)
    if (folder / DECISIONS).exists():
        now = updated(audit, decisions)
        _replace_findings(now, folder)
        write_report(now, dataset, folder / REPORT)
    return len(decisions)


def _replace_findings(now: Assessment, folder: Path) -> None:
    """The stored evidence stays as audited, or each decision would be learnt from twice."""
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as drafts:
        save_assessment(now, Path(drafts))
        for name in (FINDINGS, SUMMARY):
            Path(drafts, name).replace(folder / name)
