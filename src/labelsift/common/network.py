"""A small ReLU network with Adam, in NumPy."""

from itertools import pairwise
from typing import Self

import numpy as np


class Network:
    def __init__(self, parameters: list[np.ndarray]) -> None:
        self.parameters = parameters
        """Weights and biases in turn, from the first layer."""
        self._moments = [(np.zeros_like(p), np.zeros_like(p)) for p in parameters]
        self._steps = 0

    @classmethod
    def fresh(cls, widths: list[int], rng: np.random.Generator) -> Self:
        """A network whose outputs start at zero."""
        parameters = []
        for fan_in, fan_out in pairwise(widths):
            parameters.append(rng.standard_normal((fan_in, fan_out), np.float32) / fan_in**0.5)
            parameters.append(np.zeros(fan_out, np.float32))
        parameters[-2] *= 0
        return cls(parameters)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self.forward(inputs)[-1]

    def narrowed(self, varying: list[int], others: np.ndarray) -> Network:
        """The network of the `varying` inputs alone. `others` holds the rest, and 0 for those."""
        first, bias, *later = self.parameters
        return Network([first[varying], bias + others @ first, *later])

    def forward(self, inputs: np.ndarray) -> list[np.ndarray]:
        """The inputs, each hidden layer and the outputs."""
        layers = [inputs]
        for index in range(0, len(self.parameters), 2):
            values = layers[-1] @ self.parameters[index]
            values += self.parameters[index + 1]
            if index + 2 < len(self.parameters):
                np.maximum(values, 0, out=values)
            layers.append(values)
        return layers

    def step(self, layers: list[np.ndarray], errors: np.ndarray, rate: float, decay: float) -> None:
        """One AdamW step. `errors` is the gradient of each row's loss by its outputs."""
        self._steps += 1
        errors = errors.astype(np.float32) / len(errors)
        size = rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for layer in reversed(range(len(layers) - 1)):
            gradients = layers[layer].T @ errors, errors.sum(axis=0)
            if layer:
                errors = errors @ self.parameters[2 * layer].T
                errors *= layers[layer] > 0
            self.parameters[2 * layer] *= 1 - rate * decay
            for index, gradient in enumerate(gradients, 2 * layer):
                mean, square = self._moments[index]
                gradient += 1e-12  # moments that decay to subnormal numbers are very slow
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient - square)
                self.parameters[index] -= size * mean / (np.sqrt(square) + 1e-7)
