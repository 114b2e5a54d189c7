"""A trained default model with its own preprocessing, and the folder that stores it."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import numpy as safetensors

from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.data import Column, Kind, read_inputs
from labelsift.features import Featurizer
from labelsift.train.default import DefaultModel
from labelsift.train.report import Report

FORMAT = "labelsift model"
FORMAT_VERSION = 1
MANIFEST, FEATURES, LINEAR, TREES, REPORT = _FILES = (
    "model.json",
    "features.safetensors",
    "linear.safetensors",
    "trees.txt",
    "report.txt",
)


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Predicts from anything that `audit` reads. Columns are found by name."""

    classes: list[Any]
    """The user's own label values, in the order of the columns of `predict_proba`."""
    schema: list[tuple[str, Kind]]
    """The name and kind of each input column."""
    widths: dict[str, int]
    """For each column of vectors, their length."""
    featurizer: Featurizer
    classifier: DefaultModel
    report: Report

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
    ) -> np.ndarray:
        columns = read_inputs(data, self.schema, sheet=sheet, encoding=encoding)
        for name, width in vector_widths(columns).items():
            if width != self.widths[name]:
                raise InputError(
                    f"The model needs {self.widths[name]:,} numbers a row in {name!r}, "
                    f"but the data have {width:,}."
                )
        return self.classifier.predict_proba(self.featurizer.transform(columns, progress))

    def save(self, folder: Path | str) -> Path:
        """Write a new folder, or replace an earlier model's."""
        folder = Path(folder)
        check_destination(folder)
        parts = {FEATURES: _packed(self.featurizer.arrays), LINEAR: _packed(self.classifier.arrays)}
        if self.classifier.trees:
            parts[TREES] = self.classifier.trees.encode()
        manifest = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "classes": self.classes,
            "columns": self.schema,
            "widths": self.widths,
            "report": self.report.to_json(),
            "text_model": _from_anywhere(self.featurizer.text_model),
            "image_model": _from_anywhere(self.featurizer.image_model),
            "plans": self.featurizer.plans,
            "sha256": {name: hashlib.sha256(part).hexdigest() for name, part in parts.items()},
        }
        parts[MANIFEST] = json.dumps(manifest, indent=1).encode() + b"\n"
        parts[REPORT] = f"{self.report}\n".encode(errors="replace")
        earlier = folder.resolve().with_name(f".{secrets.token_hex(4)}.replaced")
        with atomic(folder.resolve()) as draft:
            draft.mkdir()
            for name, part in parts.items():
                (draft / name).write_bytes(part)
            if folder.exists():
                folder.resolve().rename(earlier)
        shutil.rmtree(earlier, ignore_errors=True)
        return folder

    def __repr__(self) -> str:
        return (
            f"<Model of {len(self.classes):,} classes from {len(self.schema):,} columns, "
            f"trained: {self.report.chosen}>"
        )


def vector_widths(columns: Iterable[Column]) -> dict[str, int]:
    return {column.name: column.values.shape[1] for column in columns if column.kind == "vector"}


def check_destination(folder: Path) -> None:
    """Refuse a place in which saving would destroy anything but an earlier model."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a folder for the model with --out.")
    if folder.resolve() == Path.cwd():
        raise InputError("A model needs a folder of its own. Name a new one with --out.")
    names = {path.name for path in folder.iterdir()} - {".DS_Store"} if folder.exists() else set()
    if foreign := sorted(names.difference(_FILES if LINEAR in names else ())):
        raise InputError(
            f"{folder} holds {foreign[0]}, which is no part of a model. Choose another --out."
        )


def load_model(
    folder: Path | str,
    *,
    text_model: Path | str | None = None,
    image_model: Path | str | None = None,
) -> Model:
    """Open a stored model. `text_model` and `image_model` say where its encoders now lie."""
    folder = Path(folder)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a model folder. `labelsift train` makes one.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(f"The model in {folder} needs a newer labelsift.")
        parts = {
            name: _verified(folder / name, manifest["sha256"][name])
            for name in (FEATURES, LINEAR, TREES)
            if name in manifest["sha256"]
        }
        featurizer = Featurizer(
            str(text_model or manifest["text_model"]),
            str(image_model or manifest["image_model"]),
            manifest["plans"],
            safetensors.load(parts[FEATURES]),
        )
        return Model(
            manifest["classes"],
            [(name, kind) for name, kind in manifest["columns"]],
            manifest["widths"],
            featurizer,
            DefaultModel(safetensors.load(parts[LINEAR]), parts.get(TREES, b"").decode() or None),
            Report.from_json(manifest["report"]),
        )
    except (KeyError, TypeError, UnicodeError, json.JSONDecodeError) as error:
        raise _damaged(folder / MANIFEST) from error


def _verified(path: Path, checksum: str) -> bytes:
    """LightGBM can end the process on damaged text, so nothing unchecked reaches it."""
    content = path.read_bytes() if path.is_file() else b""
    if path.name == TREES:
        content = content.replace(b"\r\n", b"\n")  # git may have changed the line ends
    if hashlib.sha256(content).hexdigest() != checksum:
        raise _damaged(path)
    return content


def _damaged(path: Path) -> InputError:
    return InputError(f"{path} is missing or damaged. Copy the model again, or train it again.")


def _packed(arrays: dict[str, np.ndarray]) -> bytes:
    return safetensors.save({name: np.ascontiguousarray(a) for name, a in arrays.items()})


def _from_anywhere(encoder: str) -> str:
    return str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
