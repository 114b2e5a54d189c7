"""What the recorder keeps of each visit to a row, computed without reading from the device."""

import torch
from torch import Tensor

_LARGEST = 1e4  # masked logits are often the least float32, whose sums would overflow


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
    other = logits.gather(1, rival[:, None])
    rest = logits.sub_(other).clamp_(min=-80).exp_().sum(dim=1).log()  # no subnormals
    margin = (own - other[:, 0]).masked_fill_(unlabelled, 0)
    total = rest.where(unlabelled, torch.logaddexp(margin, rest))
    mismatch = (margin.clamp(min=0) - total).exp() - (margin - total).exp()
    values = torch.stack([total - margin, mismatch, margin, torch.ones_like(margin)])
    usable = values.sum(dim=0).abs_() < torch.inf
    values.nan_to_num_().clamp_(-_LARGEST, _LARGEST).mul_(usable.float())
    return values, rival.int().masked_fill_(~usable, -1)
