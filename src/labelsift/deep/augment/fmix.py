"""The masks of FMix (Harris et al. 2020)."""

import torch
from torch import Generator, Tensor


def fmix_mask(height: int, width: int, share: float, generator: Generator) -> Tensor:
    """Floats (height, width) on the CPU: smooth blobs of ones on `share` of the pixels, else 0."""
    frequency = torch.hypot(torch.fft.fftfreq(height)[:, None], torch.fft.rfftfreq(width))
    noise = torch.randn(frequency.shape, dtype=torch.complex64, generator=generator)
    spectrum = noise / frequency.clamp(min=1 / max(height, width)) ** 3
    field = torch.fft.irfft2(spectrum, (height, width)).flatten()
    highest = field.topk(round(float(share) * height * width)).indices
    return torch.zeros_like(field).index_fill_(0, highest, 1).view(height, width)
