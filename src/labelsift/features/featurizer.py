"""From a data set's columns to `Views`, in a way that can be stored and repeated on new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from labelsift.common.arrays import unit_rows
from labelsift.common.errors import InputError
from labelsift.common.parallel import blocks
from labelsift.common.progress import Progress, silent
from labelsift.common.views import Views
from labelsift.data.dataset import Column
from labelsift.data.shading import Shading
from labelsift.features import tables
from labelsift.features.images import Frame, choose_frame, choose_image_model, embed_images
from labelsift.features.matrices import latent, side_by_side
from labelsift.features.sorting import sort_columns
from labelsift.features.text_columns import shared_wording
from labelsift.features.texts import choose_text_model, embed_texts
from labelsift.features.writing import Writing, plan_writing

_LIKENESS_SPREAD, _DIFFERENCE_WEIGHT = 0.3, 0.5  # beside embeddings of unit length


@dataclass
class Featurizer:
    """`plans` holds only JSON values and `arrays` only NumPy arrays; they are all its state.

    `transform` wants the columns that `fit_transform` had, of the same kinds and in that order.
    """

    text_model: str = ""
    image_model: str = ""
    """Where no model is named, the first texts or images that it meets settle it."""
    plans: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def using(cls, text_model: Path | str | None, image_model: Path | str | None) -> Self:
        """With the user's own encoders, where they name any."""
        return cls(str(text_model or ""), str(image_model or ""))

    def fit_transform(self, columns: Sequence[Column], progress: Progress = silent) -> Views:
        if not columns:
            raise InputError("There is no column to judge the labels by, apart from the label.")
        self.prepare(columns)
        return self.transform(columns, progress)

    def prepare(self, columns: Sequence[Column]) -> None:
        """Forget all else, and settle how to embed, so that all parts of a set embed alike."""
        self.plans, self.arrays = {}, {}
        if texts := plan_writing(columns, self.plans).joined:
            self._text_model(texts)
        self._framed(columns)

    def fit_part(
        self,
        columns: Sequence[Column],
        progress: Progress = silent,
        encoded: Sequence[np.ndarray] | None = None,
    ) -> Views:
        """Like `fit_transform`, for some rows of a prepared set. It leaves the state as it is."""
        return replace(self, plans=dict(self.plans), arrays={}).transform(
            columns, progress, encoded
        )

    def encode(self, columns: Sequence[Column], progress: Progress = silent) -> list[np.ndarray]:
        """The slow step: the vectors of the joined texts, of each image column, and of each text
        of a pair."""
        return self._encode(columns, Writing(columns, self.plans), progress)

    def _encode(
        self, columns: Sequence[Column], writing: Writing, progress: Progress
    ) -> list[np.ndarray]:
        def embed(texts: list[str]) -> np.ndarray:
            vectors = embed_texts(writing.for_encoder(texts), self._text_model(texts), progress)
            vectors *= np.array([[bool(text.strip())] for text in texts])
            return vectors

        encoded = [embed(writing.joined)] if writing.joined else []
        if own := writing.own_words:
            encoded = [np.hstack([encoded[0], embed(own)]) / np.float32(2**0.5)]
        for cells, frame in self._framed(columns):
            encoded.append(embed_images(cells, frame, self.image_model, progress))
        if writing.joined and writing.is_pair:
            encoded += map(embed, writing.compared)
        return encoded

    def transform(
        self,
        columns: Sequence[Column],
        progress: Progress = silent,
        encoded: Sequence[np.ndarray] | None = None,
    ) -> Views:
        """Whatever is not in the state yet is learnt from these rows.

        `encoded` is what `encode` gave, if that ran elsewhere. The images are then not needed.
        """
        cells, embeddings, sparse, gaps = sort_columns(columns, self.plans, self.arrays)
        writing = Writing(columns, self.plans)
        encoded = self._encode(columns, writing, progress) if encoded is None else encoded
        encoded, pair = (encoded[:-2], encoded[-2:]) if writing.is_pair else (encoded, [])
        if writing.joined:
            embeddings.append(encoded[0])
            sparse.append(writing.ngrams(self.arrays))
            if "other script" not in self.plans:
                self.plans["other script"] = sparse[-1].shape[1] > 0 and writing.in_other_script
            if self.plans["other script"]:
                embeddings.append(latent(sparse[-1], self.arrays, "ngram basis"))
        embeddings += (pictures := encoded[bool(writing.joined) :])

        if "table" not in self.plans:
            self.plans["table"] = [tables.fit_column(column) for column in cells]
            self.plans["many levels"] = tables.many_levels(cells, self.plans["table"])
            self.plans["levels beside words"] = True  # before format 5, models went without
        views = tables.encode_table(cells, self.plans["table"]) if cells else Views()
        if self.plans.get("many levels") and (not sparse or "levels beside words" in self.plans):
            sparse.append(tables.one_hot_rows(cells, self.plans["many levels"]))
        if embeddings:
            parts = [self._centred(f"centre {i}", e) for i, e in enumerate(embeddings)]
            parts += self._compared(writing, pair)
            origin = np.full(sum(part.shape[1] for part in parts), -1)
            if views.dense is not None and views.origin is not None:
                parts, origin = [views.dense, *parts], np.concatenate([views.origin, origin])
            dense = parts[0] if len(parts) == 1 else np.hstack(parts)
            views = replace(views, dense=dense, origin=origin)
        if views.dense is None or not views.dense.shape[1]:
            raise InputError(
                "No value of the inputs comes twice, so as categories they tell nothing. "
                "Read codes, names or addresses as words, with --text."
            )
        gaps += [~embedding.any(axis=1) for embedding in embeddings]
        lone = not embeddings and len(columns) == 1 and columns[0].kind != "vector"
        blank = None if lone else np.all(gaps, axis=0)  # there a gap is a value like any other
        unread = np.any([~each.any(axis=1) for each in pictures], axis=0) if pictures else None
        return replace(views, sparse=side_by_side(sparse), blank=blank, unread=unread)

    def _compared(self, writing: Writing, pair: Sequence[np.ndarray]) -> list[np.ndarray]:
        """How alike two texts are in wording and, if they were embedded as a `pair`, in meaning,
        and then how their meanings differ."""
        if not (texts := writing.compared):
            return []
        found = [shared_wording(*texts)]
        if pair := [self._centred(f"pair centre {i}", each) for i, each in enumerate(pair)]:
            found.append(np.einsum("ij,ij->i", *pair))
        likeness = np.column_stack(found).astype(np.float32)
        if "likeness" not in self.arrays:
            self.arrays["likeness"] = np.stack([likeness.mean(axis=0), likeness.std(axis=0) + 1e-3])
        mean, deviation = self.arrays["likeness"]
        scaled = ((likeness - mean) / deviation).clip(-3, 3) * np.float32(_LIKENESS_SPREAD)
        if pair and writing.has_roles:
            return [scaled, (pair[0] - pair[1]) * np.float32(_DIFFERENCE_WEIGHT)]
        return [scaled]

    def _text_model(self, texts: Sequence[str]) -> str:
        self.text_model = self.text_model or choose_text_model(texts)
        return self.text_model

    def _framed(self, columns: Sequence[Column]) -> list[tuple[Any, Frame]]:
        """The cells of each image column, and how to show them to the encoder."""
        images = [column for column in columns if column.kind == "image"]
        if images and not self.image_model:
            self.image_model = choose_image_model(*(column.values for column in images))
        return [(column.values, self._frame(column)) for column in images]

    def _frame(self, images: Column) -> Frame:
        keys = [f"{part} of {images.name}" for part in Frame._fields]
        if keys[0] not in self.plans:
            self.plans |= zip(keys, choose_frame(images.values, self.image_model), strict=True)
        # A stored model may have fewer.
        side, margin, shading, middle = (self.plans.get(key, 0) for key in keys)
        return Frame(side, margin, Shading(*shading) if shading else None, middle)

    def _centred(self, key: str, embedding: np.ndarray) -> np.ndarray:
        if key not in self.arrays:
            self.arrays[key] = embedding.mean(axis=0)
        if len(self.arrays[key]) != embedding.shape[1]:
            raise InputError("The model was trained with another encoder, which model.json names.")
        centred = embedding - self.arrays[key]
        for block in blocks(len(centred), 4_096):
            centred[block] = unit_rows(centred[block]) * embedding[block].any(axis=1, keepdims=True)
        return centred
