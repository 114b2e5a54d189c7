from typing import NamedTuple

import numpy as np
import pytest
import torch

from labelsift import noise


class Task(NamedTuple):
    points: torch.Tensor
    gold: np.ndarray
    labels: np.ndarray

    @property
    def wrong(self):
        return self.labels != self.gold


@pytest.fixture(scope="session")
def blobs():
    def make(rows=600, n_classes=3, rate=0.15, spread=0.5):
        rng = np.random.default_rng(0)
        gold = rng.integers(n_classes, size=rows)
        points = rng.normal(size=(n_classes, 10))[gold] + spread * rng.normal(size=(rows, 10))
        labels = noise.corrupt(gold, noise.symmetric(n_classes, rate), 0).labels
        return Task(torch.tensor(points, dtype=torch.float32), gold, labels)

    return make


@pytest.fixture(scope="session")
def train():
    """Feed a recorder from a plain loop over `rows`."""

    def run(record, points, labels, epochs=4, rows=None, width=None):
        torch.manual_seed(0)
        layers = torch.nn.Linear(10, 32), torch.nn.ReLU()
        model = torch.nn.Sequential(*layers, torch.nn.Linear(32, width or labels.max() + 1))
        optimiser, targets = torch.optim.Adam(model.parameters(), 0.01), torch.tensor(labels)
        rows = torch.arange(len(labels)) if rows is None else rows
        for _ in range(epochs):
            for batch in rows[torch.randperm(len(rows))].split(40):
                logits = model(points[batch])
                record.update(batch, logits)
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(logits, targets[batch]).backward()
                optimiser.step()
            record.end_epoch()
        return record

    return run
