"""What torchrun and accelerate tell each process that they start."""

import os


def launched() -> bool:
    """Whether this process is one of several that train together."""
    return int(os.environ.get("WORLD_SIZE", 1)) > 1 and "MASTER_ADDR" in os.environ


def process_rank() -> int:
    return int(os.environ.get("RANK", 0)) if launched() else 0
