"""One row as a person sees it: the same HTML in the report, the notebook and the review page."""

import base64
import io
from collections.abc import Callable, Sequence

import numpy as np
from markupsafe import Markup

from labelsift.auditing.assessment import Assessment
from labelsift.common.errors import InputError
from labelsift.data.dataset import Dataset
from labelsift.data.pictures import Cell, open_picture
from labelsift.features.wrappings import are_pages, unwrapped
from labelsift.review.cells import Cells
from labelsift.review.learning import decided_action
from labelsift.review.markup import NOTHING, chance, clipped, html, joined, named

PictureAddress = Callable[[int, int, int], str]
"""From a column's position, a row and a side in pixels to the `src` of an image."""

LARGE, SMALL = 320, 112
_TELLING_CELLS = 5
_MAX_PICTURES = 2
_MAX_TEXTS = 4
_MAX_CELLS = 300
_WHOLE_NAME = 400


def thumbnail(cell: Cell, side: int) -> bytes | None:
    """The picture encoded afresh as a JPEG, so that nothing but its pixels is passed on."""
    try:
        picture = open_picture(cell, side)
    except InputError:  # Pillow is not installed
        return None
    if picture is None:
        return None
    picture.thumbnail((side, side))
    picture.info.clear()
    picture.save(encoded := io.BytesIO(), "JPEG", quality=92 if max(picture.size) < 100 else 80)
    return encoded.getvalue()


def proposal(audit: Assessment, row: int) -> int:
    """The class to offer in place of the label."""
    suggested = audit.suggested[row]
    return int(audit.alternative[row] if suggested == audit.labels.codes[row] else suggested)


class Cards:
    """Without a data set, a card has the labels, the reason and the neighbours' labels."""

    def __init__(
        self,
        dataset: Dataset | None,
        address: PictureAddress | None = None,
        rows: Sequence[int] | None = None,
    ) -> None:
        """If the data set is only an excerpt, `rows` are those that it holds."""
        self._place: Callable[[int], int] = int if rows is None else list(rows).index
        self._columns = dataset.columns if dataset else []
        self._texts = [column for column in self._columns if column.kind == "text"]
        self.pictures = [i for i, column in enumerate(self._columns) if column.kind == "image"]
        self._cells = Cells(dataset) if dataset else None
        self._files = dataset.files if dataset else None
        self._address = address or self._embedded

    def card(self, audit: Assessment, row: int, whole: bool = False) -> Markup:
        """With `whole`, all of the row is there to be opened."""
        table, telling = self._table(audit, row, whole)
        return html(
            '<article class="card">{}<div class="body"><div class="content">{}{}{}</div>{}</div>'
            '<p class="reason">{}</p></article>',
            self._heading(audit, row, _WHOLE_NAME if whole else 60),
            joined(self._picture(i, row, LARGE) for i in self.pictures[:_MAX_PICTURES]),
            self._text(row, 20_000 if whole else 500, len(self._texts) if whole else _MAX_TEXTS),
            table,
            self._neighbours(audit, row, telling, 5 if whole or self.pictures else 3),
            clipped(audit.reason[row], 400),
        )

    def tile(self, audit: Assessment, row: int) -> Markup:
        """A small card, for seeing many rows at once."""
        telling = self._table(audit, row, False)[1]
        glimpse = self._glimpse(row, telling, LARGE, 200)
        return html('<div class="glimpse">{}</div>{}', glimpse, self._heading(audit, row))

    def _heading(self, audit: Assessment, row: int, length: int = 60) -> Markup:
        verdict = audit.verdict[row]
        decided = decided_action(audit, row)
        certain = decided or verdict == "unlabelled"
        offered = audit.suggested[row] if decided else proposal(audit, row)
        stays = offered == audit.labels.codes[row] or decided in ("drop", "keep")
        change = html(
            '<span class="arrow">→</span><span class="label suggested">{}</span>',
            _class_name(audit, offered, length),
        )
        return html(
            '<header><span class="labels"><span class="label given">{given}</span>{change}</span>'
            '<span class="meta"><span class="verdict {verdict}" title="The verdict, and the '
            'probability that the label is wrong">{word} {chance}</span> row {row}{file}</span>'
            "</header>",
            given=_class_name(audit, audit.labels.codes[row], length),
            change=NOTHING if stays else change,
            verdict=verdict,
            word="dropped" if decided == "drop" else verdict,
            chance="" if certain else chance(audit.p_wrong[row]),
            row=row,
            file=html(" · <bdi>{}</bdi>", named(self._files[row], 60)) if self._files else NOTHING,
        )

    def _text(self, row: int, length: int, columns: int) -> Markup:
        name = '<span class="name">{0}</span>' if len(self._columns) > 1 else ""
        return joined(
            html(
                f'<p class="text" dir="auto">{name}{{1}}</p>',
                clipped(column.name),
                clipped(_words(column.values[self._place(row)]), length) or html("<i>empty</i>"),
            )
            for column in self._texts[:columns]
        )

    def _picture(self, column: int, row: int, side: int) -> Markup:
        if address := self._address(column, row, side):
            return html('<img src="{}" alt="The image of row {}">', address, row)
        return html('<span class="no-picture">unreadable image</span>')

    def _embedded(self, column: int, row: int, side: int) -> str:
        encoded = thumbnail(self._columns[column].values[self._place(row)], side)
        return f"data:image/jpeg;base64,{base64.b64encode(encoded).decode()}" if encoded else ""

    def _table(self, audit: Assessment, row: int, whole: bool) -> tuple[Markup, list[int]]:
        """The telling cells beside what is usual in both classes, and their columns."""
        if not (cells := self._cells) or not cells.columns:
            return NOTHING, []
        given, other = int(audit.labels.codes[row]), proposal(audit, row)
        classes = [code for code in (given, other) if code >= 0]
        order, evidence = cells.ranked(self._place(row), given, other)
        if audit.verdict[row] == "ok":  # what speaks for its label comes first
            order, evidence = order[::-1], np.zeros(len(order))
        head = joined(html("<th>Usual in {}</th>", _class_name(audit, c, 32)) for c in classes)

        def table(part: slice) -> Markup:
            lines = (
                html(
                    '<tr><th>{}</th><td class="{}">{}</td>{}</tr>',
                    named(cells.columns[column].name),
                    "telling" if weight > 1 else "own",
                    clipped(cells.value(column, self._place(row))),
                    joined(html("<td>{}</td>", clipped(cells.usual(column, c))) for c in classes),
                )
                for column, weight in zip(order[part], evidence[part], strict=True)
            )
            template = '<table class="cells"><tr><td></td><th>This row</th>{}</tr>{}</table>'
            return html(template, head, joined(lines))

        shown = table(slice(_TELLING_CELLS))
        if whole and len(order) > _TELLING_CELLS:
            rest = table(slice(_TELLING_CELLS, _MAX_CELLS))
            shown += html("<details><summary>Other columns</summary>{}</details>", rest)
        return shown, order[:3].tolist()

    def _neighbours(self, audit: Assessment, row: int, telling: list[int], count: int) -> Markup:
        tone = {proposal(audit, row): "suggested", audit.labels.codes[row]: "given"}
        items = [
            html(
                '<li title="row {}"><span class="label {}">{}</span><span>{}</span></li>',
                other,
                tone.get(audit.labels.codes[other], "third"),
                _class_name(audit, audit.labels.codes[other]),
                self._glimpse(other, telling, SMALL, 140),
            )
            for other in audit.neighbours[row, :count]
            if other >= 0
        ]
        template = '<div class="similar {}"><h4>Most similar rows</h4><ul>{}</ul></div>'
        return (
            html(template, "pictures" if self.pictures else "", joined(items)) if items else NOTHING
        )

    def _glimpse(self, row: int, telling: list[int], side: int, length: int) -> Markup:
        if self.pictures:
            return self._picture(self.pictures[0], row, side)
        at = self._place(row)
        words = [
            _words(column.values[at])[: length + 1] for column in self._texts if column.values[at]
        ]
        if cells := self._cells:
            words += [f"{cells.columns[i].name}: {cells.value(i, at)}" for i in telling]
        return html("<bdi>{}</bdi>", clipped(" · ".join(words), length) or f"row {row}")


def _words(text: str | None) -> str:
    """A page's markup follows its words, as the label may be about its links."""
    words = unwrapped(text) or ""
    return f"{words}\n\n{text}" if are_pages([text]) else words


def _class_name(audit: Assessment, code: int, length: int = 60) -> str:
    return named(audit.labels.classes[code], length) if code >= 0 else "no label"
