"""Count what other votes say, so that none vouches for itself."""

import numpy as np


class Tally:
    """Sums over the entries that share a key."""

    def __init__(self, keys: np.ndarray) -> None:
        if keys.max() > keys.size:
            keys = np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
        self._keys = keys

    def others(self, values: np.ndarray) -> np.ndarray:
        sums = np.bincount(self._keys.ravel(), values.ravel()).astype(np.float32)
        return np.maximum(sums[self._keys] - values, 0)
