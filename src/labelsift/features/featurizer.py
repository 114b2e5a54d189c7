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
from labelsift.features import ngrams, tables, text_columns
from labelsift.features.images import Frame, choose_frame, choose_image_model, embed_images
from labelsift.features.matrices import latent, side_by_side
from labelsift.features.sorting import sort_columns
from labelsift.features.texts import choose_text_model, embed_texts, shared_opening
from labelsift.features.wrappings import are_wrapped, unwrapped

_LIKENESS_SPREAD = 0.3  # beside embeddings of unit length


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
        # Each text counts for some bytes, so the first rows tell whether they are many.
        first = [replace(c, values=c.values[:200_000]) for c in columns if c.kind == "text"]
        self.plans["wrapped"] = [at for at, each in enumerate(first) if are_wrapped(each.values)]
        written = self._text_cells(first)
        if len(written) > 1:
            self.plans["texts"] = text_columns.fit_texts(written)
        elif written:
            self.plans["shared opening"] = shared_opening(self._texts(written))
        if written:
            self._text_model(self._texts(written))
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

        def embed(texts: list[str]) -> np.ndarray:
            vectors = embed_texts(texts, self._text_model(texts), progress)
            vectors *= np.array([[bool(text.strip())] for text in texts])
            return vectors

        written = self._text_cells(columns)
        encoded = [embed(joined)] if (joined := self._texts(written)) else []
        if own := text_columns.own_words(written, self.plans.get("texts", {})):
            encoded = [np.hstack([encoded[0], embed(own)]) / np.float32(2**0.5)]
        for cells, frame in self._framed(columns):
            encoded.append(embed_images(cells, frame, self.image_model, progress))
        if joined and self._has_pair():
            encoded += map(embed, text_columns.compared(written, self.plans["texts"]))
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
        encoded = self.encode(columns, progress) if encoded is None else encoded
        encoded, pair = (encoded[:-2], encoded[-2:]) if self._has_pair() else (encoded, [])
        written = self._text_cells(columns)
        if joined := self._texts(written):
            embeddings.append(encoded[0])
            sparse.append(self._ngrams(joined))
            if "other script" not in self.plans:
                self.plans["other script"] = sparse[-1].shape[1] > 0 and _in_other_script(joined)
            if self.plans["other script"]:
                embeddings.append(latent(sparse[-1], self.arrays, "ngram basis"))
        embeddings += (pictures := encoded[bool(joined) :])

        if "table" not in self.plans:
            self.plans["table"] = [tables.fit_column(column) for column in cells]
            self.plans["many levels"] = tables.many_levels(cells, self.plans["table"])
            self.plans["levels beside words"] = True  # before format 5, models went without
        views = tables.encode_table(cells, self.plans["table"]) if cells else Views()
        if self.plans.get("many levels") and (not sparse or "levels beside words" in self.plans):
            sparse.append(tables.one_hot_rows(cells, self.plans["many levels"]))
        if embeddings:
            parts = [self._centred(f"centre {i}", e) for i, e in enumerate(embeddings)]
            parts += self._likeness(written, pair)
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

    def _texts(self, cells: text_columns.Texts) -> list[str]:
        """One for each row, or none without a text column."""
        if cells and "texts" in self.plans:
            return text_columns.joined(cells, self.plans["texts"])
        # A model of format 1 has no plan for several columns, and perhaps no opening.
        texts = ["\n".join(filter(None, row)) for row in zip(*cells, strict=True)]
        return text_columns.shortened(texts, self.plans.get("shared opening", ""))

    def _text_cells(self, columns: Sequence[Column]) -> text_columns.Texts:
        cells = [column.values for column in columns if column.kind == "text"]
        wrapped = self.plans.get("wrapped", ())
        return [[*map(unwrapped, own)] if at in wrapped else own for at, own in enumerate(cells)]

    def _has_pair(self) -> bool:
        return "texts" in self.plans and self.plans["texts"]["pair"]

    def _likeness(self, cells: text_columns.Texts, pair: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Of two texts: in wording and, if they were embedded as a `pair`, in meaning."""
        plan = self.plans.get("texts")
        if not plan or not (texts := text_columns.compared(cells, plan)):
            return []
        found = [text_columns.shared_wording(*texts)]
        if pair:
            centred = (self._centred(f"pair centre {i}", each) for i, each in enumerate(pair))
            found.append(np.einsum("ij,ij->i", *centred))
        likeness = np.column_stack(found).astype(np.float32)
        if "likeness" not in self.arrays:
            self.arrays["likeness"] = np.stack([likeness.mean(axis=0), likeness.std(axis=0) + 1e-3])
        mean, deviation = self.arrays["likeness"]
        return [((likeness - mean) / deviation).clip(-3, 3) * np.float32(_LIKENESS_SPREAD)]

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

    def _ngrams(self, texts: Sequence[str]) -> Any:
        counts = ngrams.count_ngrams(texts)
        if "ngrams" not in self.arrays:
            self.arrays["ngrams"], self.arrays["ngram weights"] = ngrams.fit_weights(counts)
        return ngrams.weigh(counts, self.arrays["ngrams"], self.arrays["ngram weights"])


def _in_other_script(texts: Sequence[str]) -> bool:
    """An English encoder makes little of these, so n-grams must also help to find neighbours."""
    sample = [text[:200] for text in texts[:: 1 + len(texts) // 500]]
    latin = [len(text.encode("latin-1", "ignore")) >= 0.7 * len(text) for text in sample]
    return bool(np.mean(latin) < 0.8)
