"""What the recorder keeps of each visit to a row, computed without reading from the device."""

import math

import torch
from torch import Tensor

_LARGEST = 1e4  # masked logits are often the least float32, whose sums would overflow
_LOG2_E = math.log2(math.e)


def measure(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Loss, mismatch, margin and a count of 1 as (4, rows), and the rival class.

    Where the logits overflowed these are zeros and -1. It overwrites `logits`.
    """
    if logits.shape[1:] in ((), (1,)):
        logits = torch.nn.functional.pad(logits.reshape(-1, 1), (1, 0))
    given, unlabelled = labels.clamp(min=0)[:, None], labels < 0
    own = logits.gather(1, given)[:, 0]
    logits.scatter_(1, given, own.where(unlabelled, -torch.inf)[:, None])
    # NumPy's is ten times as fast on long rows.
    rival = torch.from_numpy(logits.numpy().argmax(1)) if logits.is_cpu else logits.argmax(1)
    other = logits.gather(1, rival[:, None])[:, 0]
    labelled = (~unlabelled).float()
    margin, top = (own - other).mul_(labelled), torch.maximum(own, other)
    # exp2 takes half the time of exp, and the floor keeps slow subnormal numbers away.
    logits.sub_(top[:, None]).mul_(_LOG2_E).clamp_(min=-100).exp2_()
    lag = margin.clamp(max=0)
    share = lag.exp()
    total = logits.sum(dim=1).addcmul_(share, labelled)
    usable = margin.abs() < torch.inf
    values = torch.stack([total.log() - lag, (1 - share) / total, margin, usable.float()])
    values[:3].nan_to_num_().clamp_(-_LARGEST, _LARGEST).mul_(values[3])
    return values, rival.int().masked_fill_(~usable, -1)
