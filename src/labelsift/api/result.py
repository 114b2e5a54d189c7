"""The result of an audit, as users hold it."""

from __future__ import annotations  # or `inspect.signature` would look for ReviewServer

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from labelsift.api.native import native_table
from labelsift.api.positions import check_positions
from labelsift.auditing import Assessment, summarise
from labelsift.auditing.splits import SplitNoise, noise_by_split
from labelsift.auditing.summary import findings
from labelsift.common.errors import InputError
from labelsift.data import Dataset
from labelsift.review.decision_file import DecisionFile
from labelsift.review.decisions import Decision, checked, read_decisions
from labelsift.review.folder import save_audit
from labelsift.review.inputs import find_inputs
from labelsift.review.learning import Estimate, Learner, revised
from labelsift.review.queue import Outlook, Queue
from labelsift.review.report import Excerpts, notebook_html

if TYPE_CHECKING:
    from labelsift.review.server import ReviewServer

_NEARLY_SHUFFLED = 0.4


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """Arrays and tables have one entry for each input row, in input order."""

    audited: Assessment
    """As the audit made it, before any review."""
    dataset: Dataset | None = None
    folder: Path | None = None
    decisions: Mapping[int, Decision] = field(default_factory=dict)
    """What a reviewer decided, by row."""
    excerpts: Excerpts | None = None
    """Where the report gets its few rows, if the data were never read whole."""
    _saved: dict[Path, Mapping[int, Decision]] = field(default_factory=dict)
    """The decisions that this result, or one that it came from, last saved in each folder."""
    _on_page: list[Path] = field(default_factory=list)
    """The folders whose review page this result, or one that it came from, has served."""

    @cached_property
    def assessment(self) -> Assessment:
        """In the light of the decisions, as is everything below."""
        return revised(self.audited, self.decisions, self._estimate)

    @cached_property
    def findings(self) -> Any:
        """`row`, `label`, `suggested`, `p_wrong`, `verdict`, `reason`, and for a folder `file`.

        A polars or pyarrow table if that is what went in, and otherwise a pandas one.
        """
        backend, index = (
            (self.dataset.backend, self.dataset.index) if self.dataset else ("pandas", None)
        )
        return native_table(findings(self.assessment), backend, index)

    @property
    def p_wrong(self) -> np.ndarray:
        """The probability that each label is wrong; NaN where there is no label."""
        return self.assessment.p_wrong

    @property
    def wrong(self) -> np.ndarray:
        """A mask of the labels that the data prove wrong."""
        return self.assessment.verdict == "wrong"

    @property
    def check(self) -> np.ndarray:
        """A mask of the labels that a person should look at."""
        return self.assessment.verdict == "check"

    @property
    def noise_rate(self) -> float:
        return self.assessment.noise_rate

    @property
    def noise_rate_interval(self) -> tuple[float, float]:
        """A 90% interval."""
        return self.assessment.noise_rate_interval

    @property
    def signal(self) -> str:
        """How well the inputs predict the labels: "strong", "weak" or "none"."""
        return self.assessment.signal

    @cached_property
    def splits(self) -> dict[str, SplitNoise]:
        """For each split its `rows`, `counts`, `noise_rate` and `noise_rate_interval`."""
        return noise_by_split(self.assessment)

    @property
    def ignored_columns(self) -> dict[str, str]:
        """Each column that was left out, with the reason."""
        return self.assessment.ignored_columns

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return summarise(self.assessment)

    def exceeds(self, max_noise_rate: float) -> bool:
        """Whether the noise rate is above a limit.

        With no signal the estimate is only a prior, so the top of its interval counts instead.
        Labels that were shuffled or joined to the wrong rows look like that, and must not pass.
        The same holds where a weak signal leaves room for nearly that, and where many rows are
        empty or cannot be read.
        """
        if not 0 <= max_noise_rate <= 1:
            raise InputError(
                f"The limit is a share from 0 to 1, such as 0.05, not {max_noise_rate}."
            )
        top = self.noise_rate_interval[1]
        unknown = self.signal == "none" or (self.signal == "weak" and top > _NEARLY_SHUFFLED)
        unknown |= self.assessment.has_many_unread
        return (top if unknown else self.noise_rate) > max_noise_rate

    def decide(
        self,
        *,
        keep: Iterable[int] = (),
        relabel: Mapping[int, Any] | None = None,
        drop: Iterable[int] = (),
    ) -> Self:
        """A new result that has learnt from these decisions too. `save` stores them.

        Rows are positions from 0, as in the column `row`. `relabel` maps rows to their true
        labels, which may be the ones they have. A row's latest decision counts.
        """
        if not (np.iterable(keep) and np.iterable(drop)):
            raise InputError("keep and drop are lists of rows, such as [3].")
        if relabel is not None and not hasattr(relabel, "items"):
            raise InputError("relabel maps each row to its true label, such as {3: 'cat'}.")
        pairs = [(row, Decision("keep")) for row in keep]
        pairs += [(row, Decision("drop")) for row in drop]
        if relabel is not None:
            pairs += [(row, Decision("relabel", label)) for row, label in relabel.items()]
        if self.dataset is not None and self.dataset.index is not None:
            given = keep, drop, getattr(relabel, "index", None)
            check_positions(given, [row for row, _ in pairs], self.dataset.index, self.audited)
        new: dict[int, Decision] = {}
        for row, decision in pairs:
            if new.setdefault(row, decision) != decision:
                raise InputError(f"Row {row} is in more than one of keep, relabel and drop.")
        return replace(self, decisions={**self.decisions, **checked(self.audited, new)})

    def next_rows(self, count: int = 10, *, spot_checks: bool = True) -> list[int]:
        """The rows to review next: the worst, with spot checks that settle the noise rate."""
        return list(Queue(self.audited).next_rows(self._estimate, count, None, spot_checks))

    @cached_property
    def outlook(self) -> Outlook:
        """How many wrong labels are left, how many the next 50 rows should find, and advice."""
        return Queue(self.audited).outlook(self._estimate)

    def review(self, folder: Path | str, port: int = 0) -> ReviewServer:
        """Save to `folder` and serve the review page in the background, until `.stop()`.

        The address is `.url`. `labelsift.load(folder)` then has the decisions.
        """
        from labelsift.review.server import ReviewServer

        dataset, notice = self._inputs
        self._on_page.append((folder := self.save(folder)).resolve())
        return ReviewServer(self.audited, dataset, folder, port, notice).start()

    def latest_decisions(self) -> Mapping[int, Decision]:
        """`decisions`, with whatever was decided or undone on the page that `review` served."""
        if not self._on_page or not DecisionFile(folder := self._on_page[-1]).exists():
            return self.decisions
        return read_decisions(folder, self.audited) | self._unsaved(folder)

    def save(self, folder: Path | str) -> Path:
        """Write the findings, the summary and the report. Review decisions there are kept."""
        folder = Path(folder).expanduser()
        save_audit(self.audited, self.excerpts or self._inputs[0], folder, self._unsaved(folder))
        self._saved[folder.resolve()] = self.decisions
        return folder

    def _unsaved(self, folder: Path) -> dict[int, Decision]:
        """Those that came from the folder, or went there, may have been changed or undone since."""
        at_home = self.folder is not None and folder.resolve() == self.folder.resolve()
        saved = self._saved.get(folder.resolve(), {}) if DecisionFile(folder).exists() else {}
        return {
            row: each
            for row, each in self.decisions.items()
            if not (at_home and each.stored) and saved.get(row) is not each
        }

    @cached_property
    def _estimate(self) -> Estimate:
        return Learner(self.audited).estimate(self.decisions)

    @cached_property
    def _inputs(self) -> tuple[Dataset | None, str]:
        return (self.dataset, "") if self.dataset else find_inputs(self.audited, self.folder)

    def _repr_html_(self) -> str:
        return notebook_html(self.assessment, self.excerpts or self._inputs[0])

    def __repr__(self) -> str:
        low, high = self.noise_rate_interval
        return (
            f"<Audit of {len(self.p_wrong):,} rows: {self.wrong.sum():,} wrong, "
            f"{self.check.sum():,} to check, noise rate {self.noise_rate:.1%} "
            f"({low:.1%} to {high:.1%}), signal {self.signal}>"
        )
