"""One run of one method: all that the method's function is given."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from labelsift.common.errors import InputError
from labelsift.common.progress import Progress
from labelsift.deep.batches import Batch, in_order, training_batches
from labelsift.deep.chance import Chance
from labelsift.deep.checkpoints import Checkpoint, Stateful
from labelsift.deep.hardware import Hardware
from labelsift.deep.inputs import Inputs
from labelsift.deep.learner import Learner, batch_norms
from labelsift.deep.log import Epoch
from labelsift.deep.networks import Network, build_network, reset
from labelsift.deep.referee import Referee
from labelsift.deep.selectors import Split
from labelsift.deep.settings import Settings
from labelsift.deep.swapping import MetaSelector


@dataclass(frozen=True)
class Job:
    """What stays the same for a teacher and its students."""

    inputs: Inputs
    n_classes: int
    reviewed: Tensor
    """True where a person has settled the label."""
    hardware: Hardware
    progress: Progress
    on_epoch: Callable[[Epoch], None]


class Run:
    """Whatever must outlast an epoch comes from `learner` or goes through `keep`, outside the
    loop over `epochs`. A method that holds to this resumes exactly, and runs on several GPUs."""

    def __init__(
        self,
        job: Job,
        labels: Tensor,
        settings: Settings,
        referee: Referee,
        checkpoint: Checkpoint,
        role: str = "",
    ) -> None:
        assert settings.epochs and settings.batch_size
        self.job, self.settings, self.device = job, settings, job.hardware.device
        self.labels, self.size, self.n_classes = labels.to(self.device), len(labels), job.n_classes
        self.length, self.batch_size = settings.epochs, min(settings.batch_size, self.size)
        self.steps = math.ceil(self.size / self.batch_size)
        """In one pass over all rows."""
        counts = torch.bincount(self.labels, minlength=self.n_classes).float()
        self.prior = counts.fill_(1 / self.n_classes) if settings.balanced else counts / self.size
        """The share that each class is expected to have."""
        self._log_prior = self.prior.clamp(min=1 / self.size).log()
        self.chance = Chance(self.device)
        self.for_student: dict[str, Any] = {}
        """Settings and options that a student of this run should get."""
        self.log = [Epoch(**epoch) for epoch in checkpoint.about.get("log", ())]
        self.notes: list[str] = checkpoint.about.get("notes", [])
        self.last: list[Network] = []
        self._referee, self._checkpoint, self._role = referee, checkpoint, role
        self._position, self._heading = 0, ""
        self._stage_has_network = False
        """Whether the coming stage has a new network already."""
        self._trusted: float | None = None
        self._logits: dict[Learner, tuple[int, Tensor]] = {}
        self._meta: dict[Learner, MetaSelector] = {}
        self._reseed(between_stages=True)
        self.keep(referee)

    def keep[Thing: Tensor | Stateful](self, thing: Thing) -> Thing:
        """Put a tensor or a module on the device, and in the checkpoints."""
        kept: Any = thing.to(self.device) if isinstance(thing, Tensor | nn.Module) else thing
        self._checkpoint.keep(kept)
        return kept

    def learner(
        self,
        network: Network | None = None,
        extra_head: Callable[[int], nn.Module] | None = None,
        **changes: Any,
    ) -> Learner:
        """A new network, unless one is given, and an optimiser with the run's settings but for
        `changes`. `extra_head` makes a second head from the width of the features."""
        if network is None:
            network = build_network(self.settings.network, self.job.inputs.shape, self.n_classes)
            if isinstance(self.settings.network, nn.Module) and self._stage_has_network:
                reset(network.head)  # or the two of a pair would agree in every mistake
            self._stage_has_network = True
        head = extra_head and extra_head(network.width)
        _keep_up(network, self.steps)
        learner = Learner(network, replace(self.settings, **changes), self.job.hardware, head)
        if self.settings.selector == "meta":
            self._meta[learner] = self.keep(MetaSelector(self.labels))
        return self.keep(learner)

    def epochs(
        self,
        *learners: Learner,
        stage: str = "epoch",
        count: int | None = None,
        part: slice = slice(None),
        final: bool = True,
        together: bool = True,
    ) -> Iterator[int]:
        """The epochs of a stage, from 0. After each it validates, logs and saves.

        The learning rate follows its schedule over `count` epochs, of which this call runs `part`.
        Only a `final` stage competes for the best checkpoint.
        """
        count, stage = self.length if count is None else count, f"{self._role} {stage}".strip()
        self._logits.clear()
        self._stage_has_network = False
        for epoch in range(count)[part]:
            self._position += 1
            if self._position <= len(self.log):
                if self._position == len(self.log):
                    self._checkpoint.restore()
                continue
            started, self._trusted = time.perf_counter(), None
            self._heading = f"{stage.capitalize()} {epoch + 1} of {count}"
            self._reseed(between_stages=False)
            for learner in learners:
                learner.begin_epoch(epoch / count)
            yield epoch
            loss = self._close(learners)
            scores = self._referee.judge(learners, together) if final else ()
            seconds = time.perf_counter() - started
            self.log.append(Epoch(stage, epoch + 1, count, loss, seconds, self._trusted, *scores))
            self._checkpoint.save({"log": [asdict(each) for each in self.log], "notes": self.notes})
            self.job.on_epoch(self.log[-1])
        if final:
            self.last = [learner.network for learner in learners]
        self._reseed(between_stages=True)

    def best(self) -> list[Network]:
        """Copies of the networks that have done best on the validation labels so far."""
        return self._referee.best(self.last)

    def batches(
        self,
        views: Sequence[str] = (),
        rows: Tensor | None = None,
        size: int | None = None,
        steps: int | None = None,
    ) -> Iterator[Batch]:
        """One pass over `rows`, or `steps` batches. "weak" stands for the run's own level."""
        rows = torch.arange(self.size) if rows is None else rows.cpu()
        size = size or self.batch_size
        steps = steps or math.ceil(len(rows) / size)
        levels = [self._level(view) for view in views or ["weak"]]
        job = self.job
        for step, batch in enumerate(
            training_batches(
                job.inputs, self.labels, rows, levels, size, steps, self.chance, job.hardware
            )
        ):
            job.progress(self._heading, step, steps)
            if job.hardware.compiled:
                torch.compiler.cudagraph_mark_step_begin()
            yield batch

    def features(self, learner: Learner, view: str = "none") -> Tensor:
        """Of every training row, in eval mode."""
        learner.train(False)
        batches = in_order(self.job.inputs, self.job.hardware, self._level(view), self.chance)
        with torch.no_grad():
            return torch.cat([learner.features(batch) for batch in batches])

    def logits(self, learner: Learner, view: str = "none") -> Tensor:
        """Of every training row, in eval mode."""
        steps, logits = self._logits.get(learner, (-1, None))
        if logits is None or steps != learner.steps or view != "none":
            logits = learner.network.head(self.features(learner, view)).detach()
        if view == "none":
            self._logits[learner] = learner.steps, logits
        return logits

    def selected(self, learner: Learner | None, own: Split, index: Tensor | None = None) -> Split:
        """The split to train by: the method's `own`, of all rows or of those in `index`, unless
        the meta denoiser was asked for. Reviewed rows are always trusted."""
        rows = slice(None) if index is None else index
        if learner in self._meta and (swapped := self._meta[learner].split()):
            own = Split(swapped.mask[rows], swapped.weight[rows])
        reviewed = self.job.reviewed[rows]
        split = Split(own.mask | reviewed, own.weight.masked_fill(reviewed, 1))
        if index is None:
            split = split._replace(mask=self.job.hardware.agreed(split.mask))
            self._trusted = split.mask.float().mean().item()
        return split

    def evened(self, logits: Tensor, labels: Tensor) -> Tensor:
        """As if no class were larger than each row's own, so that rarity does not look wrong."""
        return logits.detach() - (self._log_prior - self._log_prior[labels, None]).clamp(min=0)

    def early(self, published: float, of: int) -> int:
        """The length of an early phase that takes `published` of a paper's `of` epochs.

        Learning the easy patterns takes about as long in a short run, so it shrinks slowly.
        """
        scaled = published * min(self.length / of, 1) ** (1 / 3)
        return max(round(min(scaled, 0.4 * self.length)), 1)

    def share(self, published: float, of: int) -> int:
        """The epoch of this run that matches a paper's."""
        return round(self.length * published / of)

    def by_classes(self, ten: float, hundred: float) -> float:
        """What a paper uses for CIFAR-10, or for CIFAR-100, whichever is nearer."""
        return ten if self.n_classes < 32 else hundred

    def note(self, text: str) -> None:
        """Tell the user, once."""
        if text not in self.notes:
            self.notes.append(text)

    def _level(self, view: str) -> str:
        return self.settings.augment if view == "weak" else view

    def _close(self, learners: Sequence[Learner]) -> float:
        loss = sum(learner.end_epoch() for learner in learners) / len(learners)
        if not math.isfinite(loss):
            raise InputError(f"Training diverged at a rate of {self.settings.rate}. Lower --rate.")
        self._logits.clear()
        for learner in filter(self._meta.__contains__, learners):
            self._meta[learner].observe(self.logits(learner))
        return loss

    def _reseed(self, between_stages: bool) -> None:
        """Draws depend on the place in the run alone, so no generator needs saving."""
        self.chance.restart(self.settings.seed, self._position, between_stages)
        # New weights must be the same in every process, and dropout must not.
        seed = self.chance.integer() + (0 if between_stages else self.job.hardware.rank)
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)


def _keep_up(network: Network, steps: int) -> None:
    """With few steps an epoch, BatchNorm's running statistics would lag epochs behind."""
    for norm in batch_norms(network):
        norm.momentum = max(norm.momentum, min(1.5 / steps, 1))
