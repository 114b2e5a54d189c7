"""Hand an audit's suspects to Label Studio, and take back what was decided there."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from labelsift.api.auditing import load
from labelsift.api.result import Audit
from labelsift.common.destination import refuse_overlap
from labelsift.common.errors import InputError
from labelsift.data import reread
from labelsift.data.formats.label_studio import annotated_since
from labelsift.review.decision_file import DecisionFile
from labelsift.review.decisions import DecisionStore, checked
from labelsift.review.inputs import find_inputs
from labelsift.review.label_studio import read_review, write_tasks


def to_label_studio(
    audit: Audit | Path | str, out: Path | str, *, limit: int | None = None
) -> list[int]:
    """Write `tasks.json` and `config.xml` to the new folder `out`, and return the tasks' rows.

    Args:
        audit: A result, or the folder that it was saved in.
        out: A new or empty folder.
        limit: At most so many of the undecided `wrong` and `check` rows, the worst first.
    """
    audit, out = _opened(audit), Path(out).expanduser()
    if limit is not None and limit < 1:
        raise InputError(f"--limit is the number of tasks, so it cannot be {limit}.")
    suspects = np.setdiff1d(np.flatnonzero(audit.wrong | audit.check), list(audit.decisions))
    if not len(suspects):
        raise InputError("The audit has no undecided `wrong` or `check` row to export.")
    dataset, source = audit.dataset, audit.audited.source
    if source is not None:
        refuse_overlap(Path(source.path), out)
        dataset = dataset or replace(reread(source), labels=audit.audited.labels)
    if (dataset := dataset or find_inputs(audit.audited, audit.folder)[0]) is None:
        raise InputError(f"{audit.folder} has no copy of the rows. Audit the data into it again.")
    rows = suspects[np.argsort(-audit.p_wrong[suspects], kind="stable")][:limit].tolist()
    write_tasks(audit.assessment, dataset, rows, out)
    return rows


def from_label_studio(audit: Audit | Path | str, export: Path | str) -> Audit:
    """A new result with the decisions of the annotated tasks. Its `save` stores them.

    Args:
        audit: The result or the folder that `to_label_studio` was given.
        export: The project's export, as JSON.
    """
    audit = _opened(audit)
    reviewed = read_review(audit.audited, Path(export).expanduser())
    decisions = checked(audit.audited, {row: each for row, (each, _) in reviewed.items()})
    # An export holds the whole project, with what was imported before.
    if audit.folder and (earlier := DecisionStore(audit.folder, audit.audited).overruled()):
        overruled, written = decisions.items() & earlier, DecisionFile(audit.folder).last_written()
        if stale := {row for row, _ in overruled if not annotated_since(reviewed[row][1], written)}:
            warnings.warn(
                f"Annotations that a later decision has overruled were left out: {len(stale):,}, "
                f"as of row {min(stale)}.",
                stacklevel=2,
            )
            decisions = {row: each for row, each in decisions.items() if row not in stale}
    return replace(audit, decisions={**audit.decisions, **decisions})


def _opened(audit: Audit | Path | str) -> Audit:
    return audit if isinstance(audit, Audit) else load(audit)
