"""The experiments that look at trajectories and learning curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import average_precision_score

from labelsift.denoiser import transfer as measures
from labelsift.denoiser.published import MetaDenoiser
from labelsift.denoiser.published_models import MODELS
from labelsift.denoiser.trajectory_model import p_wrong
from labelsift.reproduce.experiments import Entry
from labelsift.reproduce.lab import Lab
from labelsift.reproduce.outcome import COLOURS, Outcome

_MEASURES = {"loss": "MeDe-L: loss", "mismatch": "MeDe-C: mismatch"}


def trajectories(lab: Lab, entries: Sequence[Entry]) -> Outcome:
    figure = Figure((4 * len(entries), 5.5), layout="constrained")
    lines = [["", "feature", "distinctiveness", "AUROC", "majority"]]
    for entry, panels in zip(
        entries, figure.subplots(2, len(entries), squeeze=False).T, strict=True
    ):
        run, clean = lab.trajectories(entry.cell.data, entry.cell.noise, seed=0)
        feature: Any
        for axes, (feature, title) in zip(panels, _MEASURES.items(), strict=True):
            values = getattr(run, feature)
            epochs = 1 + np.arange(values.shape[1])
            for rows, name, colour in zip(
                (clean, ~clean), ("right", "wrong"), COLOURS, strict=False
            ):
                low, middle, high = np.quantile(values[rows], [0.25, 0.5, 0.75], axis=0)
                axes.plot(epochs, middle, color=colour, label=f"{name} labels")
                axes.fill_between(epochs, low, high, color=colour, alpha=0.2)
            axes.set(title=entry.column, xlabel="epoch", ylabel=title)
            scores = measures.distinctiveness(run, clean, feature=feature)
            lines.append([entry.column, feature, *(f"{score:.3f}" for score in scores)])
    figure.axes[0].legend(frameon=False)
    return Outcome(lines, {"trajectories": figure}, ["The plot shows medians and quartiles."])


def tsne(lab: Lab, entries: Sequence[Entry]) -> Outcome:
    figures, lines = {}, [["", "source", "target", "transferability"]]
    for entry in entries:
        assert entry.cell.source
        feature: Any = entry.cell.feature
        sets = entry.cell.source, (entry.cell.data, entry.cell.noise)
        runs = {data: lab.trajectories(data, noise, seed=0) for data, noise in sets}
        source, target = (run for run, _ in runs.values())
        length = source.loss.shape[1]
        for stage, epochs in {"early": -(-length // 6), "late": length}.items():
            figures[f"{entry.row}-{stage}"] = measures.tsne_figure(
                runs, feature=feature, epochs=epochs
            )
        score = measures.transferability(source, target, feature=feature)
        lines.append([entry.row, *runs, f"{score:.2f}"])
    return Outcome(lines, figures, ["The early maps are of the first sixth of the epochs."])


def transfer(lab: Lab, entries: Sequence[Entry]) -> Outcome:
    scores: dict[str, dict[str, list[float]]] = {}
    for entry in entries:
        for seed in range(lab.scale.seeds):
            for name, score in _rankings(lab, entry, seed).items():
                scores.setdefault(name, {}).setdefault(entry.column, []).append(score)
    means = {name: {c: np.mean(v) for c, v in row.items()} for name, row in sorted(scores.items())}
    columns = list(next(iter(means.values())))
    lines = [
        ["", *columns],
        *([name, *(f"{v:.3f}" for v in row.values())] for name, row in means.items()),
    ]
    figure = Figure((2.5 + 2 * len(columns), 1 + 0.25 * len(means)), layout="constrained")
    for axes, column in zip(
        figure.subplots(1, len(columns), sharey=True, squeeze=False)[0], columns, strict=True
    ):
        axes.plot([row[column] for row in means.values()], list(means), "o")
        axes.set(title=column, xlabel="average precision", ylim=(len(means) - 0.5, -0.5))
    note = "Average precision for the wrong labels. MeDe's source is the other CIFAR set."
    return Outcome(lines, {"transfer": figure}, [note])


def _rankings(lab: Lab, entry: Entry, seed: int) -> dict[str, float]:
    cell = entry.cell
    assert cell.source
    feature: Any = cell.feature
    source, (run, clean) = (
        lab.trajectories(*cell.source, seed),
        lab.trajectories(cell.data, cell.noise, seed),
    )
    suspicion = {
        "mean loss": run.loss.mean(axis=1),
        "AUM": -run.margin[:, 1:].mean(axis=1),
        "shipped denoiser": p_wrong(run, lab.task(cell, seed).labels),
    }
    for model in MODELS:
        denoiser = MetaDenoiser.fit(*source, feature=feature, model=model)
        suspicion[f"{entry.row} {model}"] = -denoiser.p_clean(run)
    return {name: average_precision_score(~clean, each) for name, each in suspicion.items()}


def curves(lab: Lab, entries: Sequence[Entry]) -> Outcome:
    figure = Figure((3.4 * len(entries), 3.4), layout="constrained")
    lines = [["", "NT's epoch", "NS's epoch"]]
    for axes, entry in zip(
        figure.subplots(1, len(entries), squeeze=False)[0], entries, strict=True
    ):
        log, chosen = lab.result(entry.cell, seed=0)["log"], []
        for role, colour in zip(("teacher", "student"), COLOURS, strict=False):
            own = [
                each for each in log if each["stage"].startswith("student") == (role == "student")
            ]
            test, validation = (
                100 * np.array([each[key] for each in own]) for key in ("test", "validation")
            )
            epochs, best = 1 + np.arange(len(own)), validation.argmax()
            axes.plot(epochs, test, color=colour, label=f"{role}, test")
            axes.plot(epochs, validation, ":", color=colour, label=f"{role}, noisy validation")
            axes.plot(epochs[best], test[best], "o", color=colour)
            chosen.append(str(epochs[best]))
        axes.set(title=entry.column, xlabel="epoch", ylabel="accuracy, %")
        lines.append([entry.column, *chosen])
    figure.axes[0].legend(frameon=False, fontsize=8)
    return Outcome(
        lines,
        {"curves": figure},
        ["The dots mark the best validation accuracy. The test curves use up to 1,000 images."],
    )
