"""Run an experiment from start to files."""

from dataclasses import replace
from importlib import import_module

from labelsift.deep.launch import process_rank
from labelsift.reproduce.cells import Cell
from labelsift.reproduce.estimate import estimated_seconds, in_words
from labelsift.reproduce.experiments import Experiment
from labelsift.reproduce.lab import Lab
from labelsift.reproduce.outcome import Outcome

_MODULES = {"table": "tables", "toys": "toys"}


def forecast(lab: Lab, experiment: Experiment) -> str:
    """A sentence on how much is left to run."""
    if not experiment.entries:
        return "This takes a minute or two."
    cells = [entry.cell for entry in experiment.entries]
    seeds = range(_seeds(lab, experiment))
    trains = experiment.output in ("table", "curves")
    left = [cell for cell in cells * trains for seed in seeds if not lab.finished(cell, seed)]
    sets = {(cell.data, cell.noise) for cell in cells if cell.source or not trains}
    sets |= {cell.source for cell in cells if cell.source}
    # A recording costs what cross entropy does.
    left += [Cell(*each, "ce") for each in sets for seed in seeds if not lab.recorded(*each, seed)]
    if not left:
        return "Every run is finished."
    time = in_words(estimated_seconds(left, lab.scale))
    return f"Runs left: {len(left):,}. A rough estimate for this machine: {time}."


def run_experiment(lab: Lab, name: str, experiment: Experiment) -> Outcome:
    """Its files go to a folder of that name, within the lab's."""
    cells = [entry.cell for entry in experiment.entries]
    for data in sorted({c.data for c in cells} | {c.source[0] for c in cells if c.source}):
        lab.check_data(data)
    module = import_module(f"labelsift.reproduce.{_MODULES.get(experiment.output, 'figures')}")
    outcome: Outcome = getattr(module, experiment.output)(lab, experiment.entries)
    if experiment.entries:
        conventions = dict.fromkeys(entry.cell.convention for entry in experiment.entries)
        scale = f"Scale: {lab.scale}. Seeds: {_seeds(lab, experiment)}."
        outcome = replace(outcome, notes=[*outcome.notes, scale, *conventions])
    if process_rank() == 0:
        outcome.save(lab.out / f"{name}-{lab.scale.name}")
    return outcome


def _seeds(lab: Lab, experiment: Experiment) -> int:
    """A figure shows one run."""
    return lab.scale.seeds if experiment.output in ("table", "transfer") else 1
