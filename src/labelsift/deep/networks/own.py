"""Split a user's module into a body and a head."""

import torch
from torch import Tensor, nn

from labelsift.common.errors import InputError
from labelsift.deep.networks.network import Network, Shape, weighted_children


class OwnNetwork(Network):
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
    logits, called = _trace(body, inputs)
    if not isinstance(logits, Tensor):
        raise InputError(
            f"The network returns a {type(logits).__name__}. Make it return a tensor of logits."
        )
    if logits.shape != (2, n_classes):
        raise InputError(
            f"The network gives outputs of shape {tuple(logits.shape[1:])} for each row, and there "
            f"are {n_classes} classes. End it with nn.Linear(..., {n_classes})."
        )
    if called:
        head = called[-1]
        for name, part in list(body.named_modules(remove_duplicate=False)):
            if part is head:
                body.set_submodule(name, nn.Identity())
        network = OwnNetwork(body, head)
        if _gives(network, inputs, logits):
            return network.train()
    raise InputError(
        "The network's outputs must come straight from an nn.Linear. "
        "End it with one, and remove what follows, such as a softmax."
    )


@torch.no_grad()
def _trace(body: nn.Module, inputs: Tensor) -> tuple[object, list[nn.Linear]]:
    """The outputs, and the linear layers in the order of use, which is not that of definition."""
    called: list[nn.Linear] = []
    hooks = [
        part.register_forward_pre_hook(lambda layer, _: called.append(layer))
        for part in body.modules()
        if isinstance(part, nn.Linear)
    ]
    try:
        with torch.random.fork_rng(devices=[]):  # so that `_gives` meets the same random draws
            return body(inputs), called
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
def _gives(network: Network, inputs: Tensor, logits: Tensor) -> bool:
    try:
        outputs = network(inputs)
    except RuntimeError:  # what follows the layer cannot take its inputs in place of its outputs
        return False
    return outputs.shape == logits.shape and torch.allclose(outputs, logits, atol=1e-5)
