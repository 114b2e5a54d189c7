"""Accuracy tables, with the published figure beside ours."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from labelsift.deep.report import LAST, STUDENT, TEACHER
from labelsift.reproduce.experiments import Entry
from labelsift.reproduce.lab import Lab, Result
from labelsift.reproduce.outcome import COLOURS, Outcome

Results = Mapping[Entry, Sequence[Result]]


def table(lab: Lab, entries: Sequence[Entry]) -> Outcome:
    results = {e: [lab.result(e.cell, seed) for seed in range(lab.scale.seeds)] for e in entries}
    rows, columns = (
        [*dict.fromkeys(getattr(e, side) for e in entries)] for side in ("row", "column")
    )
    names = (LAST, TEACHER, STUDENT) if entries[0].cell.nts else (LAST,)
    at = {(entry.row, entry.column): entry for entry in entries}
    lines = [["", *columns, "seconds a run"]]
    for row in rows:
        seconds = [_seconds(each) for column in columns for each in results[at[row, column]]]
        for place, name in enumerate(names):
            cells = [_cell(at[row, c], results[at[row, c]], name, place) for c in columns]
            title = f"{row} {name}" if len(names) > 1 else row
            lines.append([title, *cells, f"{np.mean(seconds):,.0f}" * (place == 0)])
    records = [
        {"row": entry.row, "column": entry.column, "seed": each["seed"], "checkpoint": name}
        | {"accuracy": round(100 * score, 2), "seconds": round(_seconds(each), 1)}
        for entry, runs in results.items()
        for each in runs
        for name, score in each["accuracy"].items()
    ]
    return Outcome(
        lines, {"accuracy": _plot(results, columns, names)}, _notes(results, names), records
    )


def _seconds(result: Result) -> float:
    """On one thread, processor time is the run's own, whatever else the machine was doing."""
    alone = result["machine"]["device"] == "CPU" and result["machine"]["threads"] == 1
    return (alone and result["processor_seconds"]) or result["seconds"]


def _scores(runs: Sequence[Result], name: str) -> np.ndarray:
    return 100 * np.array([each["accuracy"][name] for each in runs])


def _cell(entry: Entry, runs: Sequence[Result], name: str, place: int) -> str:
    scores = _scores(runs, name)
    text = f"{scores.mean():.1f}" + (f" ± {scores.std(ddof=1):.1f}" if len(runs) > 1 else "")
    return f"{text} [{entry.published[place] or '-'}]" if entry.published else text


def _notes(results: Results, names: Sequence[str]) -> list[str]:
    first = next(iter(results))
    machine = results[first][0]["machine"]
    notes = ["Test accuracy in percent" + (", after the last epoch." if len(names) == 1 else ".")]
    if first.published:
        notes.append("In brackets: the published figure, which is for the paper's scale.")
    if any(entry.cell.source for entry in results):
        notes.append(
            "MeDe is told the share of wrong labels. Its recorded runs are not in its time."
        )
    if first.published and len(names) == 1 and first.cell.kind != "real":
        notes.append(
            "The baselines' figures seem to be for noise that may keep a label, so less of it."
        )
    return [
        *notes,
        f"Ran on: {machine['device']}, threads: {machine['threads']}, torch {machine['torch']}.",
    ]


def _plot(results: Results, columns: Sequence[str], names: Sequence[str]) -> Figure:
    across, rows = min(len(columns), 6), len(results) // len(columns)
    down = -(-len(columns) // across)
    figure = Figure((2 + 2.3 * across, 0.5 + down * (0.9 + 0.2 * rows)), layout="constrained")
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, column in zip(panels, columns, strict=False):
        entries = [entry for entry in results if entry.column == column]
        titles = [entry.row for entry in entries]
        for place, (name, colour) in enumerate(zip(names, COLOURS, strict=False)):
            ours = [_scores(results[entry], name).mean() for entry in entries]
            axes.plot(ours, titles, "o", color=colour, label=f"{name}, ours")
            if entries[0].published:
                theirs = [entry.published[place] or np.nan for entry in entries]
                axes.plot(theirs, titles, "x", color=colour, label=f"{name}, published")
        axes.set(title=column, xlabel="test accuracy, %", ylim=(rows - 0.5, -0.5))
        axes.grid(axis="y", color="0.9")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return figure
