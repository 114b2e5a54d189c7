"""Write an audit's folder as it stands after the decisions so far."""

from collections.abc import Mapping
from pathlib import Path

from labelsift.auditing import Assessment, load_assessment, save_assessment
from labelsift.auditing.folder import EVIDENCE, REPORT, writing_audit
from labelsift.data import Dataset
from labelsift.review.decisions import FILE_NAME as DECISIONS
from labelsift.review.decisions import Decision, DecisionStore, read_decisions
from labelsift.review.inputs import find_inputs, keep_inputs
from labelsift.review.learning import updated
from labelsift.review.matching import RowFinder
from labelsift.review.report import write_report


def save_audit(
    audit: Assessment, dataset: Dataset | None, folder: Path, decisions: Mapping[int, Decision]
) -> None:
    """`decisions` join those that the folder holds already."""
    store = DecisionStore(folder, audit)
    with writing_audit(folder, Path(audit.source.path) if audit.source else None) as draft:
        stored = store.read()
        save_assessment(audit, draft)
        if stored or decisions:
            _write_results(updated(audit, {**stored, **decisions}), dataset, draft)
        else:
            write_report(audit, dataset, draft / REPORT)
    keep_inputs(dataset, folder)
    store.carry_over()
    if new := {row: each for row, each in decisions.items() if stored.get(row) != each}:
        store.record(new)


def refresh(folder: Path, reviewed: Assessment, dataset: Dataset | None) -> int:
    """Bring the files that people read up to date after a review, and count the decisions."""
    if not (folder / DECISIONS).exists():
        return 0
    audit = load_assessment(folder)
    if RowFinder(audit).edition != RowFinder(reviewed).edition:  # audited again meanwhile
        dataset = find_inputs(audit, folder)[0]
    decisions = read_decisions(folder, audit)
    _write_results(updated(audit, decisions), dataset, folder)
    return len(decisions)


def _write_results(now: Assessment, dataset: Dataset | None, folder: Path) -> None:
    with writing_audit(folder, None) as draft:
        save_assessment(now, draft)
        write_report(now, dataset, draft / REPORT)
        (draft / EVIDENCE).unlink()  # it stays as audited, or decisions would be learnt twice
