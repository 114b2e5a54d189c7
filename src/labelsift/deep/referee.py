"""Score each epoch on held-out noisy labels, and keep the best weights."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from labelsift.deep.batches import in_order
from labelsift.deep.ensemble import mean_logits
from labelsift.deep.inputs import Inputs
from labelsift.deep.learner import Learner, within
from labelsift.deep.networks import Network


class Labelled(NamedTuple):
    inputs: Inputs
    labels: Tensor


class _Score(NamedTuple):
    accuracy: float
    log_likelihood: float
    """It settles ties: a few rows are all predicted long before a small class is learnt."""


class Referee:
    def __init__(self, validation: Labelled | None, watched: Labelled | None) -> None:
        self._validation, self._watched = validation, watched
        self._best: dict[str, Tensor] = {}
        self._score = _Score(-1.0, 0.0)

    def judge(self, learners: Sequence[Learner], together: bool) -> tuple[float | None, ...]:
        """Accuracy on the validation and the watched rows.

        Unless they are judged `together`, the better of the learners counts.
        """
        team, accuracy = learners, None
        if self._validation:
            teams = [learners] if together else [[learner] for learner in learners]
            scores = [_score(team, self._validation) for team in teams]
            score = max(scores)
            team, accuracy = teams[scores.index(score)], score.accuracy
            if score > self._score:
                self._score, self._best = score, _weights(team)
        return accuracy, _score(team, self._watched).accuracy if self._watched else None

    def best(self, last: Sequence[Network]) -> list[Network]:
        """Copies of the best networks so far, or of `last` where there is no validation."""
        count = len({name.split("/")[0] for name in self._best})
        networks = [deepcopy(network) for network in ([last[0]] * count or last)]
        for place in range(count):
            networks[place].load_state_dict(within(self._best, str(place)))
        return networks

    def state_dict(self) -> dict[str, Tensor]:
        best = {f"best/{name}": value for name, value in self._best.items()}
        return best | {
            n: torch.tensor(v, dtype=torch.float64) for n, v in self._score._asdict().items()
        }

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self._best = within(state, "best")
        # Where a checkpoint has no likelihood, its best epoch wins ties.
        self._score = _Score(float(state["accuracy"]), float(state.get("log_likelihood", 0)))


def _score(team: Sequence[Learner], rows: Labelled) -> _Score:
    for learner in team:
        learner.train(False)
    with torch.no_grad():
        batches = [mean_logits(team, batch) for batch in in_order(rows.inputs, team[0].hardware)]
    logits = torch.cat(batches).cpu()
    right = int((logits.argmax(dim=1) == rows.labels).sum())
    return _Score(right / len(rows.labels), -F.cross_entropy(logits, rows.labels).item())


def _weights(team: Sequence[Learner]) -> dict[str, Tensor]:
    return {
        f"{place}/{name}": value.clone()
        for place, learner in enumerate(team)
        for name, value in learner.network.state_dict().items()
    }
