"""Run a method, and around it NTS's teacher and student (Chen et al., AAAI 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from labelsift.deep.checkpoints import Checkpoint
from labelsift.deep.ensemble import Ensemble
from labelsift.deep.identity import digest, layers, sample, setup
from labelsift.deep.methods import METHODS
from labelsift.deep.networks import Network
from labelsift.deep.plan import Plan
from labelsift.deep.referee import Labelled, Referee
from labelsift.deep.run import Job, Run


@dataclass(frozen=True)
class School:
    """Teachers and students share the inputs, and the untouched labels that judge them."""

    job: Job
    validation: Labelled | None
    watched: Labelled | None
    folder: Path | None
    """For checkpoints."""
    format_version: int
    plan: Plan
    """The teacher's."""

    @cached_property
    def _digests(self) -> dict[str, Any]:
        """Of what decides the result, if there are checkpoints to compare. They are taken once,
        before a user's function can change what it reads."""
        if not self.folder:
            return {}
        parts = [self.job.inputs, *([self.validation.inputs] if self.validation else [])]
        return {
            "inputs": [digest(part) for part in parts],
            "setup": setup(self.plan, self.job.inputs, self.job.n_classes),
        }

    def train(self, plan: Plan, labels: Tensor, role: str = "") -> Run:
        path = None
        if self.folder:
            marks = [
                labels,
                self.job.reviewed,
                *([self.validation.labels] if self.validation else []),
            ]
            data = [each.cpu().numpy().tobytes() for each in marks]
            data += layers(plan.settings.network, self.job.inputs.shape, self.job.n_classes)
            path = self.folder / f"{plan.fingerprint(sample(self.job.inputs), *data)}.safetensors"
        checkpoint = Checkpoint(
            path, self._digests, self.job.hardware.rank == 0, self.format_version
        )
        referee = Referee(self.validation, self.watched)
        run = Run(self.job, labels, plan.settings, referee, checkpoint, role)
        plan.method.function(run, **plan.options)
        return run

    def teach(self, teacher: Run) -> list[Run]:
        """Train new networks on the labels that the teacher's best checkpoint predicts."""
        plan = self.plan
        teams: Sequence[Sequence[Network]] = [teacher.best()]
        if plan.method.student:
            teams = [[network] for network in teams[0]]
            settings = replace(plan.settings, selector="own")
            plan = Plan(METHODS[plan.method.student], settings, {})
        else:
            plan = plan.changed(teacher.for_student)
        students = []
        for number, team in enumerate(teams, 1):
            predicted = Ensemble.trained_on(self.job.inputs, team).predict(self.job.inputs)
            labels = torch.from_numpy(predicted).to(teacher.device)
            labels = torch.where(self.job.reviewed, teacher.labels, labels)
            own = plan.changed({"seed": (plan.settings.seed + number) % 2**31})
            students.append(self.train(own, labels, "student" + " two" * (number > 1)))
        return students
