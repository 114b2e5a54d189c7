"""Write an audit's folder as it stands after the decisions so far."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from labelsift.auditing import Assessment, load_assessment
from labelsift.auditing.folder import REPORT, ROWS, check_destination, save_evidence, save_findings
from labelsift.common.atomic import atomic_files
from labelsift.common.errors import InputError
from labelsift.data import Dataset, Kind, row_keys
from labelsift.data.names import loose
from labelsift.data.reading import reread_columns
from labelsift.review import inputs
from labelsift.review.decision_file import DecisionFile
from labelsift.review.decisions import Decision, DecisionStore, read_decisions
from labelsift.review.learning import updated
from labelsift.review.matching import RowFinder
from labelsift.review.report import Inputs, write_report


def check_folder(folder: Path, data: Path | None) -> None:
    """Raise now what would stop an audit of `data` from being saved there."""
    check_destination(folder, data)
    DecisionFile(folder).exists()


def save_audit(
    audit: Assessment, dataset: Inputs, folder: Path, decisions: Mapping[int, Decision]
) -> None:
    """`decisions` join those that the folder holds already."""
    check_folder(folder, Path(audit.source.path) if audit.source else None)
    store = DecisionStore(folder, audit)
    if store.set_aside() and (finder := _by_earlier_columns(audit, dataset, folder)):
        store.carry_over(finder)
    stored = store.read()
    # They go first: they are small, and the one thing here that cannot be made again.
    if new := {row: each for row, each in decisions.items() if stored.get(row) != each}:
        folder.mkdir(parents=True, exist_ok=True)
        store.record(new)
    with atomic_files(folder) as draft:
        save_evidence(audit, draft)  # as audited, or decisions would be learnt twice
        _write_results(updated(audit, {**stored, **decisions}), dataset, draft)
        if isinstance(dataset, Dataset) and dataset.source is None:
            inputs.keep_inputs(audit, dataset, draft)
        copied = (draft / ROWS).exists()
    if not copied:  # an earlier audit's copy must not outlive it
        (folder / ROWS).unlink(missing_ok=True)
    store.carry_over()


def _by_earlier_columns(audit: Assessment, dataset: Inputs, folder: Path) -> RowFinder | None:
    """Keyed by the columns that the folder's audit read, if those were others. Some may be new, and
    more rows can change a column's kind or whether it is left out."""
    with suppress(InputError):
        earlier, now = load_assessment(folder), audit.columns or {}
        if not isinstance(dataset, Dataset) or earlier.columns == now:
            return None
        names = [*now, *audit.ignored_columns]
        kinds = earlier.columns or _likely_columns(earlier, names)
        columns = [column for column in dataset.columns if column.name in kinds]
        if audit.source and any(kinds[name] != now.get(name, "") for name in kinds):
            columns = reread_columns(audit.source, kinds)
        if columns:
            keys = row_keys(columns, len(dataset))
            return RowFinder(replace(audit, keys=keys), {*names} - kinds.keys())
    return None


def _likely_columns(audit: Assessment, names: Sequence[str]) -> Mapping[str, Kind | None]:
    """An older audit only tells which it left out, and which kinds it was given."""
    options = audit.source.options if audit.source else {}
    given: dict[str, Kind] = {loose(name): "text" for name in options.get("text", ())}
    given |= {loose(name): "image" for name in options.get("images", ())}
    return {n: given.get(loose(n)) for n in audit.as_named(names) if n not in audit.ignored_columns}


def refresh(folder: Path, reviewed: Assessment, dataset: Dataset | None) -> int:
    """Bring the files that people read up to date after a review, and count the decisions."""
    if not DecisionFile(folder).exists():
        return 0
    audit = load_assessment(folder)
    if RowFinder(audit).edition != RowFinder(reviewed).edition:  # audited again meanwhile
        dataset = inputs.find_inputs(audit, folder)[0]
    decisions = read_decisions(folder, audit)
    with atomic_files(folder) as draft:
        _write_results(updated(audit, decisions), dataset, draft)
    return len(decisions)


def _write_results(now: Assessment, dataset: Inputs, folder: Path) -> None:
    save_findings(now, folder)
    write_report(now, dataset, folder / REPORT)
