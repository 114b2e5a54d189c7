"""Score each epoch on held-out noisy labels, and keep the best weights."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import NamedTuple

import torch
from torch import Tensor

from labelsift.deep.batches import in_order
from labelsift.deep.inputs import Inputs
from labelsift.deep.learner import Learner, within
from labelsift.deep.networks import Network


class Labelled(NamedTuple):
    inputs: Inputs
    labels: Tensor


class Referee:
    def __init__(self, validation: Labelled | None, watched: Labelled | None) -> None:
        self._validation, self._watched = validation, watched
        self._best: dict[str, Tensor] = {}
        self._accuracy = -1.0

    def judge(self, learners: Sequence[Learner], together: bool) -> tuple[float | None, ...]:
        """Accuracy on the validation and the watched rows. On a tie the earlier epoch stays best.

        Unless they are judged `together`, the better of the learners counts.
        """
        team, accuracy = learners, None
        if self._validation:
            teams = [learners] if together else [[learner] for learner in learners]
            scores = [_accuracy(team, self._validation) for team in teams]
            accuracy = max(scores)
            team = teams[scores.index(accuracy)]
            if accuracy > self._accuracy:
                self._accuracy, self._best = accuracy, _weights(team)
        return accuracy, _accuracy(team, self._watched) if self._watched else None

    def best(self, last: Sequence[Network]) -> list[Network]:
        """Copies of the best networks so far, or of `last` where there is no validation."""
        count = len({name.split("/")[0] for name in self._best})
        networks = [deepcopy(network) for network in ([last[0]] * count or last)]
        for place in range(count):
            networks[place].load_state_dict(within(self._best, str(place)))
        return networks

    def state_dict(self) -> dict[str, Tensor]:
        best = {f"best/{name}": value for name, value in self._best.items()}
        return best | {"accuracy": torch.tensor(self._accuracy, dtype=torch.float64)}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self._best, self._accuracy = within(state, "best"), float(state["accuracy"])


def _accuracy(team: Sequence[Learner], rows: Labelled) -> float:
    for learner in team:
        learner.train(False)
    with torch.no_grad():
        predicted = [
            torch.stack([learner(batch) for learner in team]).sum(dim=0).argmax(dim=1)
            for batch in in_order(rows.inputs, team[0].hardware)
        ]
    return int((torch.cat(predicted).cpu() == rows.labels).sum()) / len(rows.labels)


def _weights(team: Sequence[Learner]) -> dict[str, Tensor]:
    return {
        f"{place}/{name}": value.clone()
        for place, learner in enumerate(team)
        for name, value in learner.network.state_dict().items()
    }
