"""A trained model with its own preprocessing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from safetensors import numpy as safetensors

from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.data import Column, Schema
from labelsift.features import Featurizer
from labelsift.train.default import DefaultModel
from labelsift.train.folder import FEATURES, LINEAR, REPORT, TREES, write_folder
from labelsift.train.novelty import OnNote, read_new_rows, unreadable_images
from labelsift.train.report import Report


class Classifier(Protocol):
    """What differs between the kinds of model."""

    FORMAT: ClassVar[str]

    def probabilities(
        self, columns: Sequence[Column], featurizer: Featurizer, progress: Progress
    ) -> np.ndarray: ...

    def stored(self) -> tuple[dict[str, Any], dict[str, bytes], dict[str, str]]:
        """Entries for the manifest, files to read back, and files for people."""


FORMAT_VERSIONS = {"labelsift model": 8, "labelsift network": 7}
"""Format 2 may have a plan for several text columns, which format 1 joins in their order. Format 3
may name an image encoder with registers, and give a network a column for each rarer category and a
gain for its table. Format 4 may have a shading for its images. Format 5 may have many levels beside
words, columns of a sparse matrix that only its table has, and numbers that stand for gaps. Format 6
may have derived columns, keep such a number apart from empty cells, unwrap mails and chats, and
embed texts without their shared context too. Format 7 may read a thumbnail's middle, several
openings and codes for gaps, amounts in mixed units, pages, capitals, and each text column apart.
Format 8 may have a factor on its scores."""


@dataclass(frozen=True)
class DefaultClassifier:
    FORMAT: ClassVar[str] = "labelsift model"
    model: DefaultModel

    def probabilities(
        self, columns: Sequence[Column], featurizer: Featurizer, progress: Progress
    ) -> np.ndarray:
        return self.model.predict_proba(featurizer.transform(columns, progress))

    def stored(self) -> tuple[dict[str, Any], dict[str, bytes], dict[str, str]]:
        trees = {TREES: self.model.trees.encode()} if self.model.trees else {}
        return {}, {LINEAR: _packed(self.model.arrays), **trees}, {}

    @classmethod
    def restore(
        cls, manifest: Mapping[str, Any], parts: Mapping[str, bytes]
    ) -> tuple[Self, Report]:
        model = DefaultModel(
            safetensors.load(parts[LINEAR]), parts.get(TREES, b"").decode() or None
        )
        return cls(model), Report.from_json(manifest["report"])


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Predicts from anything that `audit` reads. Columns are found by name."""

    classes: list[Any]
    """The user's own label values, in the order of the columns of `predict_proba`."""
    schema: Schema
    featurizer: Featurizer
    classifier: Classifier
    report: Any
    """A `Report` or, for a network, a `NetworkReport`. Print it."""

    def predict(self, data: Any, **options: Any) -> np.ndarray:
        """The likeliest class of each row. `options` are those of `predict_proba`."""
        mixed = len(set(map(type, self.classes))) > 1
        classes = np.array(self.classes, object if mixed else None)
        return classes[self.predict_proba(data, **options).argmax(axis=1)]

    def predict_proba(
        self,
        data: Any,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        progress: Progress = silent,
        on_note: OnNote = None,
    ) -> np.ndarray:
        """`on_note` gets each sentence about the reading, such as which cells count as missing.

        A row with nothing but an unreadable image gets equal chances for all classes.
        """
        return self.answers(data, progress, on_note, sheet=sheet, encoding=encoding)[0]

    def answers(
        self, data: Any, progress: Progress = silent, on_note: OnNote = None, **reading: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, and a mask of the rows that have no readable input."""
        columns = read_new_rows(data, self.schema, self.featurizer, on_note, **reading)
        unread = np.array([unreadable_images(column, on_note) for column in columns]).all(axis=0)
        if unread.all():
            raise InputError(
                f"No image in {columns[0].name!r} can be read. "
                "Check the files, and that a table's paths start at its own folder."
            )
        probs = self.classifier.probabilities(columns, self.featurizer, progress)
        probs[unread] = 1 / len(self.classes)
        return probs, unread

    def save(self, folder: Path | str) -> Path:
        """Write a new folder, or replace an earlier model's."""
        own, parts, texts = self.classifier.stored()
        manifest = {
            "format": self.classifier.FORMAT,
            "format_version": FORMAT_VERSIONS[self.classifier.FORMAT],
            "classes": self.classes,
            **self.schema.to_json(),
            "report": self.report.to_json(),
            "text_model": _from_anywhere(self.featurizer.text_model),
            "image_model": _from_anywhere(self.featurizer.image_model),
            "plans": self.featurizer.plans,
        }
        parts |= {FEATURES: _packed(self.featurizer.arrays)}
        folder = Path(folder).expanduser()
        write_folder(folder, manifest | own, parts, texts | {REPORT: str(self.report)})
        return folder

    @classmethod
    def restore(
        cls,
        manifest: Mapping[str, Any],
        parts: Mapping[str, bytes],
        classifier: Classifier,
        report: Any,
    ) -> Self:
        encoders = manifest["text_model"], manifest["image_model"]
        featurizer = Featurizer(*encoders, manifest["plans"], safetensors.load(parts[FEATURES]))
        return cls(manifest["classes"], Schema.from_json(manifest), featurizer, classifier, report)

    @classmethod
    def of(
        cls,
        classes: Sequence[Any],
        columns: Sequence[Column],
        featurizer: Featurizer,
        classifier: Classifier,
        report: Any,
    ) -> Self:
        return cls(list(classes), Schema.of(columns), featurizer, classifier, report)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """For a `RobustClassifier` that was pickled when the schema was several fields."""
        if not isinstance(state["schema"], Schema):
            parts = (state.pop(name, None) or {} for name in ("styles", "spans", "gaps", "widths"))
            state["schema"] = Schema(dict(state["schema"]), *parts)
        self.__dict__.update(state)

    def __repr__(self) -> str:
        return (
            f"<Model of {len(self.classes):,} classes from {len(self.schema.kinds):,} columns, "
            f"trained: {self.report.chosen}>"
        )


def _packed(arrays: dict[str, np.ndarray]) -> bytes:
    return safetensors.save({name: np.ascontiguousarray(a) for name, a in arrays.items()})


def _from_anywhere(encoder: str) -> str:
    return str(Path(encoder).resolve()) if encoder and Path(encoder).is_dir() else encoder
