"""A review in progress: what the page shows and does, apart from HTTP."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.auditing.assessment import Assessment
from labelsift.data.dataset import Dataset
from labelsift.review.cards import Cards, PictureAddress, proposal
from labelsift.review.decisions import Decision, DecisionStore
from labelsift.review.learning import Estimate, Learner, revised
from labelsift.review.queue import HORIZON, Outlook, Queue

SHOWN = ("open", "unlabelled", "decided")


@dataclass(frozen=True)
class Selection:
    """The rows that one tab asks for."""

    show: str = "open"
    given: int | None = None
    proposed: int | None = None
    without: Collection[int] = ()
    count: int = 8
    grid: bool = False
    spot_checks: bool = True
    shown: Collection[int] = ()
    """What it has on the screen, which another tab may have decided."""
    first: Collection[int] = ()
    """Rows to put before the others, whatever the filters: those whose decision was undone."""

    @property
    def has_spot_checks(self) -> bool:
        # A narrowed list says little about the whole, and is not what the reviewer asked to see.
        return self.spot_checks and not self.grid and self.given is None


@dataclass(frozen=True)
class Standing:
    decisions: dict[int, Decision]
    estimate: Estimate
    audit: Assessment


class Desk:
    """The file is the only memory of decisions, so any number of tabs and servers agree."""

    def __init__(
        self, audit: Assessment, dataset: Dataset | None, folder: Path, address: PictureAddress
    ) -> None:
        self.store = DecisionStore(folder, audit)
        self.cards = Cards(dataset, address)
        self._learner = Learner(audit)
        self._queue = Queue(audit)
        self._lock = threading.Lock()
        self._latest: tuple[object, Standing] | None = None

    def warm_up(self) -> None:
        """Do now what would hold up the first decision."""
        _ = self._learner.calibration, self.standing()

    def standing(self) -> Standing:
        with self._lock:
            revision = self.store.revision()
            if self._latest is None or self._latest[0] != revision:
                decisions = self.store.read()
                estimate = self._learner.estimate(decisions)
                audit = revised(self._learner.assessment, decisions, estimate)
                self._latest = revision, Standing(decisions, estimate, audit)
            return self._latest[1]

    def view(self, selection: Selection) -> dict[str, Any]:
        now = self.standing()
        among = _filtered(now.audit, selection)
        coming = self._queue.next_rows(
            now.estimate, max(selection.count, HORIZON), among, selection.has_spot_checks
        )
        if selection.show == "open":
            rows = coming
        else:
            rows = dict.fromkeys(_listed(now, selection.show, among)[: selection.count], False)
        rows = dict.fromkeys(selection.first, False) | rows
        draw = self.cards.tile if selection.grid else partial(self.cards.card, whole=True)
        changes = now.audit.suggested != now.audit.labels.codes
        outlook = self._queue.outlook(now.estimate, coming)
        return {
            "progress": vars(outlook) | {"advice": _advice(outlook, now, selection, among)},
            "decided": [row for row in selection.shown if row in now.decisions],
            "rows": [
                {
                    "row": row,
                    "given": int(now.audit.labels.codes[row]),
                    "proposed": proposal(now.audit, row),
                    "flagged": bool(changes[row]) and row not in now.decisions,
                    "spotCheck": is_spot_check,
                    "html": draw(now.audit, row),
                }
                for row, is_spot_check in islice(rows.items(), selection.count)
            ],
        }


def _filtered(audit: Assessment, selection: Selection) -> np.ndarray:
    among = np.ones(len(audit.p_wrong), bool)
    among[list(selection.without)] = False
    if selection.given is not None:
        unlabelled = selection.show == "unlabelled"
        among &= (audit.suggested if unlabelled else audit.labels.codes) == selection.given
    if selection.proposed is not None:
        changes = audit.suggested != audit.labels.codes
        among &= np.where(changes, audit.suggested, audit.alternative) == selection.proposed
    return among


def _advice(outlook: Outlook, now: Standing, selection: Selection, among: np.ndarray) -> str:
    if selection.show == "unlabelled":
        return f"Rows without a label that are left: {len(_listed(now, 'unlabelled', among)):,}."
    if selection.given is not None:
        return outlook.plain_advice or "Few are left under this filter."
    if outlook.plain_advice:
        return outlook.plain_advice
    if skipped := np.sum(now.estimate.open_rows & ~among & (now.estimate.p_wrong > 0.5)):
        return f"Skipped rows that are likely wrong: {skipped:,}. Reload to see them again."
    if not selection.has_spot_checks:
        return "Few suspects are left. A consistent mistake would not be among them."
    return outlook.advice


def _listed(now: Standing, show: str, among: np.ndarray) -> list[int]:
    if show == "decided":
        return [row for row in reversed(now.decisions) if among[row]]
    waiting = among & (now.audit.labels.codes < 0)
    waiting[list(now.decisions)] = False
    return np.flatnonzero(waiting).tolist()
