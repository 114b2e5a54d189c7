"""Lay rows out on a plane in a few milliseconds: t-SNE on landmarks, and the rows among them."""

import numpy as np

from labelsift.common.arrays import squared_distances

_LANDMARKS = 110
_STEPS = 160
_NEAR = 8


def plane(sketch: np.ndarray) -> np.ndarray:
    """(rows, 2) positions from 0 to 1, for a few thousand rows at most."""
    points = np.nan_to_num(sketch.astype(np.float32), posinf=0, neginf=0)
    points = np.pad(points - points.mean(axis=0), [(0, 0), (0, max(0, 2 - points.shape[1]))])
    points /= points.std() + 1e-12
    rng = np.random.default_rng(0)
    if points.shape[1] > 2 and len(points) > 3 * _NEAR:
        landmarks = points[rng.permutation(len(points))[:_LANDMARKS]]
        distances = squared_distances(points, landmarks)
        near = np.partition(distances, [0, 3], axis=1)
        weights = np.exp(-1.5 * (distances - near[:, :1]) / (near[:, 3:4] - near[:, :1] + 1e-4))
        points = (weights**2 @ _tsne(landmarks)) / (weights**2).sum(axis=1, keepdims=True)
    points = points[:, :2] - points[:, :2].min(axis=0)
    points /= points.max(axis=0) + 1e-12
    return (points + rng.normal(0, 0.009, points.shape)).clip(0, 1)  # so that copies show


def _tsne(points: np.ndarray) -> np.ndarray:
    """Van der Maaten and Hinton (2008), with each width set by a neighbour's distance."""
    distances = squared_distances(points, points)
    widths = np.partition(distances, _NEAR, axis=1)[:, _NEAR, None] + 1e-4
    affinity = np.exp(-2 * distances / widths)
    np.fill_diagonal(affinity, 0)
    affinity /= affinity.sum(axis=1, keepdims=True) + 1e-12
    affinity = (affinity + affinity.T) / (2 * len(points))
    layout = points @ np.linalg.eigh(points.T @ points)[1][:, :-3:-1] * 0.1
    velocity = np.zeros_like(layout)
    for step in range(_STEPS):
        kernel = 1 / (1 + squared_distances(layout, layout))
        pull = affinity * (3 if step < _STEPS // 4 else 1)
        force = (pull - kernel / (kernel.sum() - len(points))) * kernel
        gradient = force.sum(axis=1, keepdims=True) * layout - force @ layout
        velocity = 0.7 * velocity - len(points) / 3 * gradient
        layout += velocity
    return layout
