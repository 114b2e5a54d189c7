"""A network with its optimiser."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from labelsift.deep.hardware import Hardware
from labelsift.deep.networks import Network
from labelsift.deep.settings import Settings

_NEW_HEADS_RATE = 3e-3  # at a pretrained body's rate, a short run would leave them at chance
_MOST_SHAPES = 64  # of all networks in a process; further ones run uncompiled


class Learner:
    """Only the network's body runs in half precision: features, logits and losses are float32."""

    def __init__(
        self,
        network: Network,
        settings: Settings,
        hardware: Hardware,
        extra_head: nn.Module | None = None,
    ) -> None:
        self.network, self.settings, self.hardware = network, settings, hardware
        self.extra_head = extra_head or nn.Identity()
        """A second head on the features, which is trained but never predicts."""
        self.modules = nn.ModuleList([network, self.extra_head]).to(hardware.device)
        self.modules.to(memory_format=network.layout)
        self._parameters = list(self.modules.parameters())
        self._optimiser = _optimiser(self._parameters, network.body, settings)
        self._scaler = torch.GradScaler(
            hardware.device.type, enabled=hardware.dtype == torch.float16
        )
        self._body: Callable[[Tensor], Tensor] = network.features
        if hardware.compiled:
            mode = "reduce-overhead" if hardware.device.type == "cuda" else None
            # After a second batch size, PyTorch would turn to slower kernels that fit any size.
            self._body = torch.compile(  # type: ignore[call-overload]
                network.features, mode=mode, dynamic=False, recompile_limit=_MOST_SHAPES
            )
        self._momenta = {norm: norm.momentum for norm in batch_norms(network)}
        self.steps = 0
        self._losses: list[Tensor] = []

    def features(self, inputs: Tensor) -> Tensor:
        # Passes without gradients come in many sizes, each of which would be compiled anew.
        body = self._body if torch.is_grad_enabled() else self.network.features
        with self.hardware.autocast():
            part = body(self.hardware.own_part(inputs))
        # A copy, since a CUDA graph writes its next result into the same memory.
        part = part.to(torch.float32, copy=self.hardware.compiled)
        return self.hardware.joined(part, len(inputs))

    def __call__(self, inputs: Tensor) -> Tensor:
        return self.network.head(self.features(inputs))

    @contextmanager
    def counting(self, passes: int) -> Iterator[None]:
        """Let one pass move BatchNorm's running statistics as far as that many would."""
        for norm, momentum in self._momenta.items():
            norm.momentum = 1 - (1 - momentum) ** passes
        try:
            yield
        finally:
            for norm, momentum in self._momenta.items():
                norm.momentum = momentum

    def train(self, training: bool = True) -> None:
        if self.modules.training != training or self.network.training != training:
            self.modules.train(training)

    def step(self, loss: Tensor) -> None:
        """Descend once. Nothing here waits for the device."""
        self._scaler.scale(loss).backward()
        self.hardware.average(p.grad for p in self._parameters if p.grad is not None)
        if self.settings.clip:
            self._scaler.unscale_(self._optimiser)
            nn.utils.clip_grad_norm_(self._parameters, self.settings.clip)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        for parameter in self._parameters:
            parameter.grad = None
        self.steps += 1
        self._losses.append(loss.detach())

    def begin_epoch(self, done: float) -> None:
        """`done` is the share of the stage that is over."""
        assert self.settings.rate
        for group in self._optimiser.param_groups:
            rate = max(self.settings.rate, group.get("least", 0))
            group["lr"] = rate * self.settings.schedule(done)

    def end_epoch(self) -> float:
        """Returns the epoch's mean loss."""
        self.hardware.average(b for b in self.modules.buffers() if b.is_floating_point())
        losses, self._losses = self._losses, []
        return torch.stack(losses).mean().item() if losses else 0.0

    def state_dict(self) -> dict[str, Tensor]:
        state = {f"weights/{name}": value for name, value in self.modules.state_dict().items()}
        for place, moments in self._optimiser.state_dict()["state"].items():
            state |= {f"moments/{place}/{name}": value for name, value in moments.items()}
        for name, value in self._scaler.state_dict().items():
            state[f"scaler/{name}"] = torch.tensor(value)
        return state | {"steps": torch.tensor(self.steps)}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self.modules.load_state_dict(within(state, "weights"))
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in within(state, "moments").items():
            place, name = key.split("/")
            parameter = self._parameters[int(place)]
            # A fused optimiser needs moments that are laid out like their parameter.
            like = torch.empty_like(parameter if value.shape == parameter.shape else value)
            moments.setdefault(int(place), {})[name] = like.copy_(value)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        if scaler := within(state, "scaler"):  # only a run in float16 has one
            self._scaler.load_state_dict({name: value.item() for name, value in scaler.items()})
        self.steps = int(state["steps"])


def batch_norms(network: Network) -> list[Any]:
    """Those whose statistics follow the latest batches."""
    kind = nn.modules.batchnorm._BatchNorm
    return [part for part in network.modules() if isinstance(part, kind) and part.momentum]


def within(state: Mapping[str, Tensor], part: str) -> dict[str, Tensor]:
    """The entries whose names start with `part` and a slash, without those."""
    prefix = f"{part}/"
    return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}


def _optimiser(
    parameters: list[nn.Parameter], body: nn.Module, settings: Settings
) -> torch.optim.Optimizer:
    """The body's parameters come first."""
    shared: dict[str, Any] = {"lr": settings.rate, "weight_decay": settings.decay, "fused": True}
    if settings.optimiser == "adam" and settings.pretrained:
        cut = len(list(body.parameters()))
        heads: dict[str, Any] = {"params": parameters[cut:], "least": _NEW_HEADS_RATE}
        return torch.optim.AdamW([{"params": parameters[:cut]}, heads], **shared)
    if settings.optimiser == "adam":
        return torch.optim.AdamW(parameters, **shared)
    nesterov = settings.optimiser == "nesterov"
    sgd = torch.optim.SGD(parameters, momentum=settings.momentum, nesterov=nesterov, **shared)
    # Fused SGD fails if one parameter gets its first gradient later than another.
    for parameter in parameters if settings.momentum else ():
        sgd.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return sgd
