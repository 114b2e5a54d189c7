"""Training loops in the style of the papers' own code, to time ours against.

One image at a time is augmented in loader workers, everything is float32 and eager, and the loss is
read at every step. Nothing is slowed beyond what that code does.
"""

import time
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageOps
from sklearn.mixture import GaussianMixture
from torch.utils.data import DataLoader, Dataset, RandomSampler

from labelsift.deep.networks import build_network
from labelsift.deep.schedules import Cosine

WORKERS = 5


@dataclass
class Pictures(Dataset):
    images: np.ndarray
    labels: np.ndarray
    statistics: torch.Tensor
    views: int = 0
    """How many augmented views. With 0 there is one plain one."""

    def __len__(self):
        return len(self.images)

    def __getitem__(self, row):
        picture = Image.fromarray(self.images[row])
        views = [self._weak(picture) for _ in range(self.views)] or [picture]
        mean, deviation = self.statistics
        tensors = (torch.from_numpy(np.array(view)).permute(2, 0, 1).contiguous() for view in views)
        return *((each / 255 - mean) / deviation for each in tensors), self.labels[row], row

    @staticmethod
    def _weak(picture):
        side, pad = picture.width, picture.width // 8
        left, top = torch.randint(2 * pad + 1, (2,)).tolist()
        picture = ImageOps.expand(picture, pad).crop((left, top, left + side, top + side))
        return ImageOps.mirror(picture) if torch.rand(1) < 0.5 else picture


class Reference:
    def __init__(self, images, labels, network, device, rate, seed):
        torch.manual_seed(seed)
        torch.backends.cudnn.benchmark = True
        self.images, self.labels, self.device, self.rate = images, labels, device, rate
        self.rng, self.classes = np.random.default_rng(seed), int(labels.max()) + 1
        pixels = torch.from_numpy(images[:2_000]) / 255
        self.statistics = torch.stack([pixels.mean((0, 1, 2)), pixels.std((0, 1, 2))])[
            ..., None, None
        ]
        self.shape, self.network, self.networks = (3, *images.shape[1:3]), network, []

    def cross_entropy(self, epochs):
        """Returns each epoch's seconds."""
        (network, optimiser), loader = self._learner(), self._loader(slice(None), 128, views=1)
        return [
            self._timed(
                lambda: self._plain_epoch(network, optimiser, loader), [optimiser], e / epochs
            )
            for e in range(epochs)
        ]

    def dividemix(self, epochs, warm_up, strength, ramp_epochs):
        learners = [self._learner(), self._learner()]

        def epoch(number):
            if number < warm_up:
                for learner in learners:
                    self._plain_epoch(*learner, self._loader(slice(None), 128, views=1))
                return
            trust = [self._trust(network) for network, _ in learners]
            for own in (0, 1):
                ramp = (number - warm_up) / ramp_epochs, 1 / ramp_epochs
                self._semi_epoch(
                    *learners[own], learners[1 - own][0], trust[1 - own], strength, ramp
                )

        optimisers = [optimiser for _, optimiser in learners]
        return [self._timed(lambda e=e: epoch(e), optimisers, e / epochs) for e in range(epochs)]

    @torch.no_grad()
    def predict(self, images):
        loader = DataLoader(Pictures(images, np.zeros(len(images)), self.statistics), 100)
        logits = [sum(net.eval()(x.to(self.device)) for net in self.networks) for x, _, _ in loader]
        return torch.cat(logits).argmax(dim=1).cpu().numpy()

    def _learner(self):
        self.networks.append(build_network(self.network, self.shape, self.classes).to(self.device))
        parameters = self.networks[-1].parameters()
        return self.networks[-1], torch.optim.SGD(parameters, self.rate, 0.9, weight_decay=5e-4)

    def _loader(self, rows, size, views, whole=False):
        pictures = Pictures(self.images[rows], self.labels[rows], self.statistics, views)
        count = len(pictures) + whole * (-len(pictures) % size)
        sampler = RandomSampler(pictures, num_samples=count) if views else None
        return DataLoader(pictures, size, sampler=sampler, num_workers=WORKERS)

    def _timed(self, work, optimisers, done):
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = self.rate * Cosine()(done)
        started = time.perf_counter()
        work()  # it ends by reading a loss, which waits for the device
        return time.perf_counter() - started

    def _step(self, optimiser, loss):
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.item()

    def _plain_epoch(self, network, optimiser, loader):
        network.train()
        for x, y, _ in loader:
            self._step(optimiser, F.cross_entropy(network(x.to(self.device)), y.to(self.device)))

    @torch.no_grad()
    def _trust(self, network):
        losses = torch.zeros(len(self.images))
        for x, y, rows in self._loader(slice(None), 64, views=0):
            batch = F.cross_entropy(
                network.eval()(x.to(self.device)), y.to(self.device), reduction="none"
            )
            for place in range(len(rows)):
                losses[rows[place]] = batch[place]
        losses = ((losses - losses.min()) / (losses.max() - losses.min()))[:, None].numpy()
        mixture = GaussianMixture(2, max_iter=10, tol=1e-2, reg_covar=5e-4).fit(losses)
        return mixture.predict_proba(losses)[:, mixture.means_.argmin()].astype(np.float32)

    def _semi_epoch(self, network, optimiser, peer, trust, strength, ramp):
        network.train()
        peer.eval()
        # cuDNN would tune for seconds on each epoch's ragged batches. That is not held against it.
        whole = self.device != "cpu"
        trusted, others = (self._loader(rows, 64, 2, whole) for rows in (trust > 0.5, trust <= 0.5))
        weights, stream = torch.from_numpy(trust[trust > 0.5]), iter(others)
        for step, (x1, x2, y, rows) in enumerate(trusted):
            if (batch := next(stream, None)) is None:
                batch = next(stream := iter(others))
            given, w = F.one_hot(y, self.classes).float(), weights[rows, None]
            x1, x2, u1, u2, given, w = (t.to(self.device) for t in (x1, x2, *batch[:2], given, w))
            with torch.no_grad():
                guess = sum(net(u).softmax(1) for net in (network, peer) for u in (u1, u2)) / 4
                refined = (
                    w * given + (1 - w) * (network(x1).softmax(1) + network(x2).softmax(1)) / 2
                )
                tx, tu = (t**2 / (t**2).sum(1, keepdim=True) for t in (refined, guess))
            inputs, targets = torch.cat([x1, x2, u1, u2]), torch.cat([tx, tx, tu, tu])
            share, order = self.rng.beta(4, 4), torch.randperm(len(inputs))
            share = max(share, 1 - share)
            logits = network(share * inputs + (1 - share) * inputs[order])
            targets, cut = share * targets + (1 - share) * targets[order], 2 * len(x1)
            prior = (torch.ones(self.classes) / self.classes).to(self.device)
            loss = F.cross_entropy(logits[:cut], targets[:cut])
            weight = strength * min(ramp[0] + ramp[1] * step / len(trusted), 1)
            loss = loss + weight * F.mse_loss(logits[cut:].softmax(1), targets[cut:])
            self._step(optimiser, loss + (prior * (prior / logits.softmax(1).mean(0)).log()).sum())
