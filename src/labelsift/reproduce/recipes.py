"""The settings of each cell: those that were published, or the defaults at a small scale."""

from typing import Any

from labelsift.deep.schedules import Cosine, Linear, Schedule, Steps
from labelsift.reproduce.cells import Cell, Scale

Choices = dict[str, Any]


def choices(cell: Cell, scale: Scale) -> Choices:
    """What `fit` is given."""
    if scale.network:
        settings: Choices = {"network": scale.network, "augment": _augment(cell)}
    elif cell.data == "clothing1m":
        settings = _clothing(cell)
    else:
        settings = _nts(cell) if cell.recipe == "nts" else _own(cell)
    settings |= {"epochs": scale.epochs} if scale.epochs else {}
    if cell.recipe != "default":
        settings |= {"balanced": cell.data != "clothing1m"} | _for_the_noise(cell)
    return settings | dict(cell.choices)


def held_share(cell: Cell, scale: Scale) -> float:
    """Most papers train on all rows, and keep the last epoch."""
    if scale.network:
        return 0.2
    return 0.1 * (cell.recipe == "nts" or cell.method in ("dmi", "pencil", "pes"))


def _sgd(
    network: str, epochs: int, rate: float, decay: float, schedule: Schedule, **more: Any
) -> Choices:
    settings = {"network": network, "epochs": epochs, "batch_size": 128, "optimiser": "sgd"}
    return settings | {"rate": rate, "decay": decay, "schedule": schedule} | more


def _own(cell: Cell) -> Choices:
    many, preact = cell.data == "cifar100", "preact-resnet18"
    cosine = _sgd(preact, 300, 0.02, 5e-4, Cosine())
    length, drops = (150, (80 / 150, 0.8)) if many else (120, (1 / 3, 2 / 3))
    adam = _sgd(
        "cnn9", 200, 1e-3, 0, Linear(0.5 if many else 0.4), optimiser="adam", augment="none"
    )
    moit = _sgd(preact, 250, 0.1, 1e-4, Steps((0.5, 0.8)))
    first = 0.35 if many else 0.06
    relabelling = Steps((200 / 320, 240 / 320, 280 / 320), (0.2 / first, 0.1, 0.1))
    recipes = {
        "ce": _sgd("resnet34", 100, 0.1, 5e-4, Steps((0.6,))) if cell.kind == "real" else cosine,
        "gce": _sgd("resnet34", length, 0.01, 1e-4, Steps(drops)),
        "dmi": _sgd("resnet34", 200, 0.1, 1e-4, Steps((0.3, 0.6, 0.8), 0.2)),
        "coteaching": adam,
        "sigua": adam,
        "pencil": _sgd("resnet34" if many else "resnet32", 320, first, 1e-4, relabelling),
        "jnpl": _sgd("resnet34", 1_000, 0.01, 1e-4, Steps((0.8,))),
        "moit": moit,
        "moit+": moit,
        "dividemix": cosine | {"schedule": Steps((0.5,))},
        "elr": _sgd("resnet34", length, 0.02, 1e-3, Steps(drops, 0.01)),
        "elr+": _sgd(preact, 250 if many else 200, 0.02, 5e-4, Steps((0.8 if many else 0.75,))),
        "unicon": cosine | {"epochs": 350, "schedule": Cosine(end=0.8)},
        "sop": _sgd("resnet34", length, 0.02, 5e-4, Steps(drops)),
        "sop+": cosine | {"decay": 1e-3},
        "pes": _sgd("resnet34" if many else "resnet18", 200, 0.1, 1e-4, Steps((0.5, 0.75))),
        "cores": _sgd("resnet34", 100, 0.1, 0, Steps((0.5,)), batch_size=64, momentum=0),
        "cores-star": _sgd(
            "resnet34",
            1_600,
            0.3,
            5e-4,
            Cosine(1 / 300, peak=0.075),
            batch_size=320,
            optimiser="nesterov",
            clip=5,
        ),
        "promix": _sgd("resnet18", 600, 0.05, 5e-4, Cosine(0.001), batch_size=256),
    }
    return recipes.get(cell.method, cosine)


def _nts(cell: Cell) -> Choices:
    network = "wrn-28-10-plain" if (cell.method, cell.data) == ("gce", "cifar100") else "wrn-28-10"
    return _sgd(network, 200, 0.1, 5e-4, Steps((0.3, 0.6, 0.8), 0.2), augment=_augment(cell))


def _clothing(cell: Cell) -> Choices:
    network = "microsoft/resnet-50"
    if cell.method == "dividemix":  # 80 published epochs of 1,000 batches are about three passes
        return _sgd(network, 4, 0.002, 1e-3, Steps((0.5,)), batch_size=64, warm_up=1)
    return _sgd(network, 10, 1e-3, 1e-3, Steps((0.5,)), batch_size=256)


def _augment(cell: Cell) -> str:
    weak = cell.data == "clothing1m" or (cell.method, cell.data) == ("gce", "cifar100")
    return "strong" if cell.recipe == "nts" and not weak else "weak"


def _for_the_noise(cell: Cell) -> Choices:
    """The options that the papers set by the kind and rate of the noise."""
    many, one_sided, light = cell.data == "cifar100", cell.kind in "ap", cell.noise == "s20"
    if cell.method in ("coteaching", "sigua") and cell.kind != "real":
        rate = cell.rate / (2 if one_sided and not many else 1)
        late = cell.recipe == "nts" and cell.noise in ("s60", "a40", "p40")
        return {"noise_rate": rate} | ({"delay": 0.3} if late else {})
    if cell.method == "dividemix" and cell.data == "clothing1m":
        return {"strength": 0, "alpha": 0.5, "asymmetric": True}
    if cell.method == "dividemix":
        light |= not many and (one_sided or cell.noise == "aggregate")
        return {"strength": ((25, 0), (150, 25))[many][light], "asymmetric": one_sided}
    if cell.method in ("unicon", "promix"):
        return {"asymmetric": one_sided} | (
            {"share": 0.7} if light and cell.method == "promix" else {}
        )
    if cell.method in ("elr", "elr+") and one_sided and not many:
        return {"beta": 0.9, "strength": 1}
    if cell.method in ("sop", "sop+") and one_sided and many:
        return {"rate_u": 0.1, "rate_v": 100}
    return {}
