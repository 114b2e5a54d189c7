"""The benchmark's data sets, and the noisy labels that are put on them."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from labelsift import noise
from labelsift.data import read_dataset
from labelsift.features import Featurizer

DATA = Path(os.environ.get("LABELSIFT_DATA", Path(__file__).parents[2] / "shared" / "data"))
SIMULATED = ("clean", "symmetric", "pair", "ambiguous")

# A third of the sets, which no choice in the engine may rest on.
HELD_OUT = (
    "cifar100n",
    "credit_a",
    "hausa_news",
    "newsgroups20",
    "pendigits",
    "soybean",
    "spambase",
    "splice",
    "wrench_youtube",
)


def set_names(part: str = "all") -> list[str]:
    """The sets of "development", "held-out" or "all"."""
    names = sorted(path.stem for path in DATA.glob("*.parquet") if "." not in path.stem)
    if not names:
        raise SystemExit(f"No data sets in {DATA}. Set LABELSIFT_DATA to their folder.")
    return [name for name in names if part == "all" or (name in HELD_OUT) == (part == "held-out")]


@dataclass
class DataSet:
    name: str
    frame: pd.DataFrame
    """The chosen training rows, with `gold` and any real noisy labels."""

    @classmethod
    def load(cls, name: str, rows: int | None = None) -> DataSet:
        frame = pd.read_parquet(DATA / f"{name}.parquet")
        if "split" in frame:
            frame = frame[frame.pop("split") == "train"]
        # The image sets are in random order already, and their first rows share cached embeddings.
        frame = frame if "image" in frame else frame.sample(frac=1, random_state=0)
        return cls(name, frame.iloc[:rows].reset_index(drop=True))

    @property
    def kind(self) -> str:
        return next((kind for kind in ("image", "text") if kind in self.frame), "table")

    @property
    def inputs(self) -> pd.DataFrame:
        return self.frame.drop(columns=["gold", *self.real_columns])

    @property
    def real_columns(self) -> list[str]:
        return [column for column in self.frame if column.startswith("noisy_")]

    @cached_property
    def classes(self) -> np.ndarray:
        return np.unique(self.frame[["gold", *self.real_columns]].to_numpy(str))

    def codes(self, column: str = "gold") -> np.ndarray:
        return np.searchsorted(self.classes, self.frame[column].to_numpy(str))

    @cached_property
    def matrix(self) -> np.ndarray:
        """What the peers get: MiniLM's or our images' embeddings, or numbers and category codes."""
        from labelsift.features.images import choose_frame, choose_image_model, embed_images
        from labelsift.features.texts import QUICK_MODEL, embed_texts

        if self.kind == "text":
            return embed_texts(self.frame["text"].tolist(), QUICK_MODEL)
        if self.kind == "image":
            cells = [cell["bytes"] for cell in self.frame["image"]]
            model = choose_image_model(cells)
            return embed_images(cells, choose_frame(cells, model), model)
        table = self.inputs.dropna(axis=1, how="all")
        for column in table.select_dtypes(exclude="number"):
            table[column] = pd.factorize(table[column], sort=True)[0]
        return table.to_numpy(float)

    @cached_property
    def other_embeddings(self) -> np.ndarray | None:
        """Ours, where labelsift takes another text encoder than the peers."""
        from labelsift.features.texts import QUICK_MODEL, choose_text_model, embed_texts

        texts = self.frame["text"].tolist() if self.kind == "text" else []
        model = choose_text_model(texts) if texts else QUICK_MODEL
        return None if model == QUICK_MODEL else embed_texts(texts, model)

    @cached_property
    def dense(self) -> np.ndarray:
        """Scaled, one-hot and without gaps, for the peers that need that."""
        if self.kind != "table":
            return self.matrix
        columns = read_dataset(self.inputs, self.frame["gold"]).columns
        return Featurizer().fit_transform(columns).dense

    def tasks(self, seed: int = 0) -> Iterator[Task]:
        """Each real noisy column or, where there is none, each kind of simulated noise."""
        for column in self.real_columns:
            yield Task(self, column, self.codes(column))
        for kind in () if self.real_columns else SIMULATED:
            yield Task(self, kind, self.simulate(kind, seed))

    def simulate(self, kind: str, seed: int = 0) -> np.ndarray:
        """Labels that are "clean", 15% "symmetric", 30% "pair" or 20% "ambiguous"."""
        gold, n_classes = self.codes(), len(self.classes)
        rng = np.random.default_rng([seed, zlib.crc32(f"{self.name} {kind}".encode())])
        if kind == "ambiguous":
            return noise.ambiguous(self._beliefs(), gold, 0.2, rng).labels
        matrices = {
            "clean": np.eye(n_classes),
            "symmetric": noise.symmetric(n_classes, 0.15),
            "pair": noise.pair_flip(n_classes, 0.3),
        }
        return noise.corrupt(gold, matrices[kind], rng).labels

    def _beliefs(self) -> np.ndarray:
        """From a model that neither labelsift nor the peers use."""
        from sklearn.ensemble import ExtraTreesClassifier

        forest = ExtraTreesClassifier(
            60, min_samples_leaf=3, bootstrap=True, oob_score=True, random_state=0
        )
        return forest.fit(np.nan_to_num(self.matrix), self.codes()).oob_decision_function_ + 1e-3


@dataclass
class Task:
    data: DataSet
    noise: str
    labels: np.ndarray

    @property
    def wrong(self) -> np.ndarray:
        return self.labels != self.data.codes()

    @property
    def real(self) -> bool:
        return self.noise not in SIMULATED
