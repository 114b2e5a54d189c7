"""Every experiment by name: which cells it needs, and what was published for them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Self

from labelsift.common.errors import InputError
from labelsift.deep.methods import METHODS
from labelsift.reproduce import published
from labelsift.reproduce.cells import Cell

Column = tuple[str, str]
"""A public set and its noise."""
_OTHER = {"cifar10": "cifar100", "cifar100": "cifar10", "stl10": "cifar10"}
_FEATURES = {"mede-l": "loss", "mede-c": "mismatch"}


@dataclass(frozen=True)
class Entry:
    row: str
    column: str
    cell: Cell
    published: tuple[float | None, ...] = ()
    """One figure or, under NTS, those of Last, NT and NS."""


@dataclass(frozen=True)
class Experiment:
    about: str
    entries: Sequence[Entry]
    output: str = "table"
    """The function that makes its files."""

    def only(self, rows: Sequence[str], columns: Sequence[str]) -> Self:
        """A name picks the rows or columns that it is, or that it is a word of."""
        entries = self.entries
        for side, names in (("row", rows), ("column", columns)):
            known = {getattr(entry, side): None for entry in self.entries}
            picked = set() if names else set(known)
            for name in (name.lower() for name in names):
                found = {name} & set(known) or {each for each in known if name in each.split()}
                if not found:
                    raise InputError(
                        f"There is no {side} {name!r}. It has: {', '.join(known) or 'none'}."
                    )
                picked |= found
            entries = [entry for entry in entries if getattr(entry, side) in picked]
        if self.entries and not entries:
            raise InputError("None of those rows has any of those columns. Choose others.")
        return replace(self, entries=entries)


def _columns(**noises: str) -> list[Column]:
    return [(data, noise) for data, listed in noises.items() for noise in listed.split()]


def _mede_cell(row: str, data: str, noise: str) -> Cell:
    if row not in _FEATURES:
        return Cell(data, noise, row)
    cell, source = Cell(data, noise, "mede"), _OTHER[data]
    if cell.kind == "real":
        noise = "fine" if source == "cifar100" else "worst"
    return replace(cell, source=(source, noise), feature=_FEATURES[row])


def _table(
    figures: Mapping[str, Sequence],
    columns: Sequence[Column],
    cell: Callable[[str, str, str], Cell],
) -> list[Entry]:
    def entries() -> Iterator[Entry]:
        for row, values in figures.items():
            lines = values if values and isinstance(values[0], tuple) else [values] * bool(values)
            for place, column in enumerate(columns):
                yield Entry(
                    row, " ".join(column), cell(row, *column), tuple(line[place] for line in lines)
                )

    return list(entries())


def _nts_cell(method: str, data: str, noise: str) -> Cell:
    if data == "clothing1m":
        return Cell(data, "web", method, "nts", True, clean_validation=noise == "clean-validation")
    return Cell(data, noise, method, "nts", True)


def _augmented(level: str, data: str, noise: str) -> Cell:
    choices = () if level == "strong" else (("augment", level),)
    return replace(_nts_cell("ce", data, noise), choices=choices)


def _default_cell(row: str, data: str, noise: str) -> Cell:
    method, *swapped = row.split()
    return Cell(data, noise, method, "default", choices=(("selector", "meta"),) * len(swapped))


def _unpublished(
    rows: Sequence[str], columns: Sequence[Column], cell: Callable[[str, str, str], Cell]
) -> list[Entry]:
    return _table(dict.fromkeys(rows, ()), columns, cell)


_SIX = "s20 s40 s50 a10 a30 a40"
_NTS = _table(
    published.NTS_CIFAR,
    _columns(cifar10="s20 s40 s60 a20 a30 a40", cifar100="s20 s40 s60 p20 p30 p40"),
    _nts_cell,
)
_FORTY = _columns(cifar10="s40", cifar100="s40")

EXPERIMENTS = {
    "mede-cifar": Experiment(
        "MeDe, Table 1: CIFAR-10 and CIFAR-100, each the other's source",
        _table(published.MEDE_CIFAR, _columns(cifar10=_SIX, cifar100=_SIX), _mede_cell),
    ),
    "mede-stl10": Experiment(
        "MeDe, Table 2: STL-10, with CIFAR-10 as the source",
        _table(published.MEDE_STL, _columns(stl10="s20 s40 s50 s60 a10 a30 a40 a50"), _mede_cell),
    ),
    "mede-cifar-n": Experiment(
        "MeDe, Table 3: the real noise of CIFAR-N",
        _table(
            published.MEDE_CIFAR_N,
            _columns(cifar10="aggregate random1 random2 random3 worst", cifar100="fine"),
            _mede_cell,
        ),
    ),
    "mede-trajectories": Experiment(
        "MeDe, Figure 1: the trajectories of right and wrong labels",
        _unpublished(["mede"], _FORTY, _mede_cell),
        "trajectories",
    ),
    "mede-tsne": Experiment(
        "MeDe, Figure 2: t-SNE maps of source and target, early and late",
        [
            Entry(row, f"{data} s40", _mede_cell(row, data, "s40"))
            for row, data in (("mede-l", "stl10"), ("mede-c", "cifar10"))
        ],
        "tsne",
    ),
    "mede-transfer": Experiment(
        "How well a denoiser from one CIFAR set ranks the other's wrong labels",
        _unpublished(
            list(_FEATURES), _columns(cifar10="s40 worst", cifar100="s40 fine"), _mede_cell
        ),
        "transfer",
    ),
    "nts-cifar": Experiment("NTS, Table 1: Last, NT and NS on CIFAR-10 and CIFAR-100", _NTS),
    "nts-clothing1m": Experiment(
        "NTS, Table 2: Clothing1M, with clean and with noisy validation",
        _table(
            published.NTS_CLOTHING,
            _columns(clothing1m="clean-validation noisy-validation"),
            _nts_cell,
        ),
    ),
    "nts-augmentation": Experiment(
        "NTS, Table 3: cross entropy with three levels of augmentation",
        _table(
            published.NTS_AUGMENTATION, _columns(cifar10="s40 a40", cifar100="s40 p40"), _augmented
        ),
    ),
    "nts-curves": Experiment(
        "NTS, Figure 4: the accuracy of teacher and student, epoch by epoch",
        [entry for entry in _NTS if entry.row == "ce" and entry.cell.rate == 0.4],
        "curves",
    ),
    "nts-toys": Experiment("NTS, Figures 2 and 3: the table, moons and circles", [], "toys"),
    "methods": Experiment(
        "Every method with its defaults on CIFAR-10, and two with the meta denoiser as selector",
        _unpublished(
            [*METHODS, "dividemix meta", "promix meta"],
            _columns(cifar10="s40 a40 worst"),
            _default_cell,
        ),
    ),
}


def find_experiment(name: str) -> Experiment:
    if experiment := EXPERIMENTS.get(name.lower()):
        return experiment
    near = "".join(f" Did you mean {each}?" for each in get_close_matches(name, EXPERIMENTS, 1))
    raise InputError(f"There is no experiment {name!r}.{near} `labelsift reproduce` lists them.")
