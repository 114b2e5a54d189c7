"""Open a stored model of any kind."""

from pathlib import Path
from typing import Any

from labelsift.deep import require_torch
from labelsift.train.folder import read_folder
from labelsift.train.model import FORMAT_VERSIONS, DefaultClassifier, Model


def load_model(
    folder: Path | str,
    *,
    text_model: Path | str | None = None,
    image_model: Path | str | None = None,
    network: Any = None,
) -> Model:
    """Open a stored model. `text_model` and `image_model` say where its encoders now lie, and
    `network` is your own module, if it was trained with one."""
    encoders = {"text_model": text_model, "image_model": image_model}
    with read_folder(folder := Path(folder).expanduser(), FORMAT_VERSIONS) as (manifest, parts):
        manifest |= {name: str(place) for name, place in encoders.items() if place}
        if manifest["format"] == DefaultClassifier.FORMAT:
            return Model.restore(manifest, parts, *DefaultClassifier.restore(manifest, parts))
        require_torch("Opening a network")
        from labelsift.deep.classifier import NetworkClassifier

        restored = NetworkClassifier.restore(manifest, parts, folder, network)
        return Model.restore(manifest, parts, *restored)
