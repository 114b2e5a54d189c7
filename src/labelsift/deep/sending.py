"""Move a tensor without waiting."""

import torch
from torch import Tensor


def send(values: Tensor, device: torch.device) -> Tensor:
    """A copy to a GPU waits for its queued work, unless it starts from pinned memory."""
    if values.is_cpu and device.type == "cuda":
        return values.pin_memory().to(device, non_blocking=True)
    return values.to(device)
