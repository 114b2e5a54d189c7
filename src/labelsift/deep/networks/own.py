"""Split a user's module into a body and a head."""

import torch
from torch import Tensor, nn

from labelsift.common.errors import InputError
from labelsift.deep.networks.network import Network, Shape, weighted_children


class OwnNetwork(Network):
    layout = torch.preserve_format

    def features(self, inputs: Tensor) -> Tensor:
        return self.body(inputs.contiguous())  # `view` fails on channels-last memory

    def last_stage(self) -> nn.Module:
        """The module's last child with weights, looking inside a child that stands alone."""
        stage: nn.Module = self.body
        while len(children := weighted_children(stage)) == 1:
            stage = children[0]
        return children[-1] if children else stage


def adopt(module: nn.Module, shape: Shape, n_classes: int) -> Network:
    """Take `module` apart: the last linear layer that it runs becomes the head."""
    body = nn.Sequential(module).eval()
    first = next(module.parameters(), torch.empty(0))
    inputs = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0)).to(first.device)
    logits, calls = _trace(body, inputs)
    if not isinstance(logits, Tensor):
        raise InputError(
            f"The network returns a {type(logits).__name__}. Make it return a tensor of logits."
        )
    if logits.shape != (2, n_classes):
        raise InputError(
            f"The network gives outputs of shape {tuple(logits.shape[1:])} for each row, and there "
            f"are {n_classes} classes. End it with nn.Linear(..., {n_classes})."
        )
    if calls and torch.equal(calls[-1][1], logits):
        head = calls[-1][0]
        for name, part in list(body.named_modules(remove_duplicate=False)):
            if part is head:
                body.set_submodule(name, nn.Identity())
        if [layer for layer, _ in calls].count(head) == 1 and _gives(body, inputs, head):
            return OwnNetwork(body, head).train()
    raise InputError(
        "The network's outputs must come straight from an nn.Linear. "
        "End it with one, and remove what follows, such as a softmax."
    )


@torch.no_grad()
def _trace(body: nn.Module, inputs: Tensor) -> tuple[object, list[tuple[nn.Linear, Tensor]]]:
    """The outputs, and each linear layer with its own, in the order of use."""
    calls: list[tuple[nn.Linear, Tensor]] = []
    hooks = [
        part.register_forward_hook(lambda layer, _, out: calls.append((layer, out.clone())))
        for part in body.modules()
        if isinstance(part, nn.Linear)
    ]
    try:
        return body(inputs), calls
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"The network fails on float32 inputs of shape {tuple(inputs.shape[1:])}: {cause}. "
            "Make its first layer fit the data."
        ) from error
    finally:
        for hook in hooks:
            hook.remove()


@torch.no_grad()
def _gives(body: nn.Module, inputs: Tensor, head: nn.Linear) -> bool:
    """Whether the body, now without its head, gives what the head reads."""
    try:
        return body(inputs).shape == (len(inputs), head.in_features)
    except RuntimeError:  # what followed the head, such as a reshaping, needs its width
        return False
