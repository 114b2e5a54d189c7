"""Cut a large set into parts that are judged apart, and put their judgements together.

Each part is a fair sample of the whole, in whatever order the rows came. So memory does not grow
with the rows, time grows in step with them, and parts can go to different machines. Groups need
no care here: rows in different parts cannot vouch for each other.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import median_low

import numpy as np

from labelsift.auditing.assessment import Signal
from labelsift.auditing.judgement import Beliefs, Judgement
from labelsift.signals.copies import Copies, find_copies
from labelsift.signals.ridge import SKETCH_WIDTH

PART_ROWS = 180_000
_CLASS_ROWS = 40
"""What a class should have in every part."""
_ANCHORS = 500
_SIGNALS: tuple[Signal, ...] = ("none", "weak", "strong")
_BY_ROW = ("p_wrong", "alternative", "doubt", "neighbours", "sketch", "votes", "blank", "unread")


@dataclass(frozen=True)
class Plan:
    count: int
    home: np.ndarray
    """For each row, the part that judges it; -1 where a copy stands for it."""
    guest: np.ndarray
    """A mask of the rows that every part learns from."""
    stand_in: np.ndarray
    """For each row, itself or the copy that stands for it."""
    conflict: np.ndarray
    collapsed: bool

    def rows(self, part: int) -> np.ndarray:
        """In ascending order."""
        return np.flatnonzero((self.home == part) | self.guest)


def plan_parts(keys: np.ndarray, codes: np.ndarray, groups: np.ndarray | None) -> Plan | None:
    """None for a set to judge in one piece. Rows with equal `keys` have equal inputs."""
    if len(codes) <= PART_ROWS * 4 // 3:  # or two small parts would each know too little
        return None
    copies = find_copies(keys, codes, groups)
    kept, labels = copies.kept, codes[copies.kept]
    sizes = np.bincount(labels[labels >= 0])
    # Parts grow rather than leave the typical row with only a few of its class.
    typical = np.median(sizes[labels[labels >= 0][:PART_ROWS]])
    count = -(-len(kept) // PART_ROWS)
    if sizes.sum() > PART_ROWS / 2:  # or all the labelled rows are guests
        count = max(min(count, int(typical // _CLASS_ROWS)), 1)

    home, guest = np.full(len(codes), -1, np.int32), np.zeros(len(codes), bool)
    home[kept] = _homes(keys, copies, count)
    guest[kept[_guests(labels[labels >= 0], sizes, count)]] = True
    return Plan(count, home, guest, kept[copies.stand_in], copies.conflict, copies.collapsed)


def _homes(keys: np.ndarray, copies: Copies, count: int) -> np.ndarray:
    """Equal inputs stay together, unless they are so few that a part would hardly see any."""
    if not copies.collapsed and copies.distinct < 1_000 * count:
        return np.arange(len(copies.kept)) % count
    inputs = np.unique(keys[copies.kept], return_inverse=True)[1]
    return np.random.default_rng(0).permutation(inputs.max() + 1)[inputs] % count


def _guests(labels: np.ndarray, sizes: np.ndarray, count: int) -> np.ndarray:
    """Among shuffled labelled rows: some of each rare class, and more where labels are scarce."""
    lacking = (min(len(labels), PART_ROWS // 2) * count - len(labels)) // max(count - 1, 1)
    first = np.arange(min(max(lacking, _ANCHORS), len(labels)))
    rare = np.flatnonzero(sizes[labels] < _CLASS_ROWS * count)
    rare = rare[np.argsort(labels[rare], kind="stable")]
    place = np.arange(len(rare)) - np.searchsorted(labels[rare], labels[rare])
    needed = place * max(count - 1, 1) < _CLASS_ROWS * count - sizes[labels[rare]]
    rare = rare[needed][np.argsort(place[needed], kind="stable")]
    # In a long tail of rare classes each gets fewer guests, so that parts stay bounded.
    return np.concatenate([first, rare[: max(PART_ROWS // 2, 5 * len(sizes))]])


def merge(plan: Plan, judged: Iterable[tuple[int, Judgement]]) -> Judgement:
    """`judged` has each part's number and its judgement of `plan.rows(part)`, in any order."""
    arrays: dict[str, np.ndarray] = {}
    figures: dict[int, Judgement] = {}
    for part, judgement in judged:
        rows = plan.rows(part)
        own = plan.home[rows] == part
        found = {name: getattr(judgement, name) for name in _BY_ROW}
        found["neighbours"] = np.append(rows, -1).astype(np.int32)[judgement.neighbours]
        found["sketch"] = _padded(judgement.sketch)
        if judgement.beliefs is not None:
            found |= judgement.beliefs._asdict()
        for name, values in found.items():
            if name not in arrays:
                arrays[name] = np.empty((len(plan.home), *values.shape[1:]), values.dtype)
            arrays[name][rows[own]] = values[own]
        anchors = found["sketch"][plan.guest[rows]][:_ANCHORS].astype(np.float32)
        figures[part] = replace(
            judgement, **{**dict.fromkeys(_BY_ROW), "sketch": anchors, "beliefs": None}
        )
    parts = [figures[part] for part in range(plan.count)]

    # Each part has drawn its own map. Turn them until the guests lie as they do on the first.
    for part, judgement in enumerate(parts[1:], 1):
        left, _, right = np.linalg.svd(judgement.sketch.T @ parts[0].sketch)
        own = np.flatnonzero(plan.home == part)
        arrays["sketch"][own] = arrays["sketch"][own] @ (left @ right)
    copies = np.flatnonzero(plan.home < 0)
    for values in arrays.values():
        values[copies] = values[plan.stand_in[copies]]

    signal = _SIGNALS[median_low(_SIGNALS.index(part.signal) for part in parts)]
    # The parts err alike, for the same reasons, so more of them do not narrow the interval.
    ends = [part.noise_rate_interval for part in parts if part.signal != "none"]
    low, high = (0.0, 1.0) if signal == "none" else np.mean(ends, axis=0).tolist()
    beliefs = [arrays.pop(name) for name in Beliefs._fields if name in arrays]
    return Judgement(
        **arrays,
        conflict=plan.conflict,
        voters=parts[0].voters,
        collapsed=plan.collapsed,
        margins=np.mean([part.margins for part in parts], axis=0),
        noise_rate_interval=(low, high),
        signal=signal,
        beliefs=Beliefs(*beliefs) if beliefs else None,
        memorised=any(part.memorised for part in parts),
    )


def _padded(sketch: np.ndarray) -> np.ndarray:
    """One part's features may be fewer than another's."""
    return np.pad(sketch, [(0, 0), (0, SKETCH_WIDTH - sketch.shape[1])])
