"""Change cells in a workbook's XML, and leave every other part of the file as it is.

Saving through openpyxl would lose text boxes, sparklines and the results of all formulas.
"""

import html
import posixpath
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from labelsift.data.edits import Edits, NewLabel, splice
from labelsift.data.names import listing

_NAME = r"(?:\w+:)?"  # some programs give every tag a prefix
_ELEMENT = (
    r"<(?P<prefix>{name}){tag}(?P<attributes>\s[^>]*?)?(?:/>|>(?P<content>.*?)</{name}{tag}>)"
)
_ROW, _CELL, _FORMULA = (
    re.compile(_ELEMENT.format(name=_NAME, tag=tag), re.DOTALL) for tag in ("row", "c", "f")
)
_FILLED = r'c r="([A-Z]+)(\d+)"[^>]*(?<!/)><(?=[^/])'
_POINTS_AT_ROWS = re.compile(
    rf"<{_NAME}(f|mergeCell|hyperlink|tablePart|drawing|legacyDrawing|conditionalFormatting"
    r"|dataValidation|definedName|pivotCache)[\s>/]"
)


def used_area(archive: zipfile.ZipFile, part: str, enough: int) -> int:
    """Rows times columns, up to the last cell. A stated area up to `enough` is believed."""
    with archive.open(part) as file:
        stated = re.search(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', file.read(4096))
    if stated and (area := _column_number(stated[1].decode()) * int(stated[2])) <= enough:
        return area
    # Formatting an empty cell stretches the stated area too, and some programs state none.
    columns: set[bytes] = set()
    height, block = 0, b""
    with archive.open(part) as file:
        while more := file.read(1 << 22):
            block = block[-200:] + more
            filled = re.findall(_FILLED.encode(), block)
            columns.update(letters for letters, _ in filled)
            height = max(height, int(filled[-1][1])) if filled else height
    return height * max((_column_number(letters.decode()) for letters in columns), default=0)


def copy_edited(path: Path, sheet: str, column: int, edits: Edits, out: Path) -> list[str]:
    """Rows and the column count from 1, as in a spreadsheet. Returns notes for the user."""
    with zipfile.ZipFile(path) as archive:
        parts = {info.filename: archive.read(info) for info in archive.infolist()}
    target = _sheet_part(parts, sheet)
    xml = parts[target].decode()
    others = [
        parts[name].decode(errors="replace") for name in parts if _is_other_sheet(name, target)
    ]
    has_formulas = any(_FORMULA.search(text) for text in (xml, *others))
    pointing = any(map(_POINTS_AT_ROWS.search, (xml, parts["xl/workbook.xml"].decode())))
    spared = _spared_cells(xml, column, edits) if edits.drop else []
    anchored = has_formulas or pointing or bool(spared)

    unshared = _unshare_formulas(xml, column, edits)
    edited = _edit_rows(unshared, column, edits, set(spared), close_gaps=not anchored)
    parts[target] = edited.encode()
    notes = []
    if edits.drop and anchored:
        notes.append(
            "Dropped rows were left as empty rows, as other things refer to the sheet's rows."
        )
    if spared:
        addresses = (f"{_column_letters(at)}{number}" for number, at in spared)
        notes.append(
            "Cells of dropped rows were kept where they lie beside the table or are merged with "
            f"other rows: {listing(addresses, 3)}."
        )
    if has_formulas and edited != xml:
        _recalculate_on_opening(parts)
        notes.append("Formulas show their old results until a spreadsheet program opens the file.")
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return notes


def _is_other_sheet(name: str, target: str) -> bool:
    return (
        name != target
        and name.endswith(".xml")
        and name.startswith(("xl/worksheets/", "xl/charts/"))
    )


def _sheet_part(parts: dict[str, bytes], sheet: str) -> str:
    sheets = ElementTree.fromstring(parts["xl/workbook.xml"]).findall(".//{*}sheet")
    entry = next(each for each in sheets if each.get("name") == sheet)
    link = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
    links = ElementTree.fromstring(parts["xl/_rels/workbook.xml.rels"])
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")


def _attribute(element: re.Match[str], name: str) -> str | None:
    found = re.search(rf"""\s{name}=["']([^"']*)""", element["attributes"] or "")
    return found[1] if found else None


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> str:
    return _column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number else ""


def _rows(xml: str) -> Iterator[tuple[int, re.Match[str]]]:
    """An element without an address follows the one before."""
    number = 0
    for row in _ROW.finditer(xml):
        number = int(_attribute(row, "r") or number + 1)
        yield number, row


def _cells(content: str) -> Iterator[tuple[int, re.Match[str]]]:
    number = 0
    for cell in _CELL.finditer(content):
        number = _column_number((_attribute(cell, "r") or "").rstrip("0123456789")) or number + 1
        yield number, cell


def _spared_cells(xml: str, column: int, edits: Edits) -> list[tuple[int, int]]:
    """The row and column of each cell in a dropped row that is not that row's alone.

    A block lies beside the table if an empty column parts them, and it is under half as long.
    """
    heights: Counter[str] = Counter()
    cells = []
    for found in re.finditer(_FILLED, xml):
        heights[found[1]] += 1
        cells += [(int(found[2]), found[1])] if int(found[2]) in edits.drop else []
    merges = re.findall(r'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', xml)
    last_row = {(int(top), letters): int(bottom) for letters, top, bottom in merges}

    def is_shared(number: int, letters: str) -> bool:
        left, right = sorted((column, _column_number(letters)))
        apart = not all(heights[_column_letters(at)] for at in range(left, right))
        beside = apart and 2 * heights[letters] < heights[_column_letters(column)]
        below = range(number + 1, last_row.get((number, letters), 0) + 1)
        return left != right and (beside or any(row not in edits.drop for row in below))

    return [(row, _column_number(letters)) for row, letters in cells if is_shared(row, letters)]


def _edit_rows(
    xml: str, column: int, edits: Edits, spared: set[tuple[int, int]], close_gaps: bool
) -> str:
    rows, parts, gone = dict(_rows(xml)), [], 0
    values = {new: _cell_value(new, rows, column) for new in set(edits.relabel.values())}
    for number, row in rows.items():
        text = row[0]
        if number in edits.drop:
            gone += close_gaps
            left = "".join(cell[0] for at, cell in _cells(row["content"]) if (number, at) in spared)
            tag = f"{row['prefix']}row"
            text = "" if close_gaps else f'<{tag} r="{number}">{left}</{tag}>'
        elif number in edits.relabel:
            text = _with_cell(row, number, column, *values[edits.relabel[number]])
        if gone:
            address = rf"""(<{_NAME}(?:row|c)\b[^>]*?\sr=["'][A-Z]*)\d+"""
            text = re.sub(address, rf"\g<1>{number - gone}", text)
        parts.append((*row.span(), text))
    size = r'(dimension ref="\w+:[A-Z]+)(\d+)'
    return re.sub(size, lambda m: f"{m[1]}{max(int(m[2]) - gone, 1)}", splice(xml, parts), count=1)


def _cell_value(new: NewLabel, rows: dict[int, re.Match[str]], column: int) -> tuple[str, str]:
    """The type and the XML content of a cell that holds the label. Text is never a formula."""
    if new.like is not None:
        model = dict(_cells(rows[new.like]["content"]))[column]
        if (kind := _attribute(model, "t") or "n") != "str":  # that is the result of a formula
            return kind, _FORMULA.sub("", model["content"])
    p = next(iter(rows.values()))["prefix"]
    if not isinstance(new.value, str):
        return "n", f"<{p}v>{new.value}</{p}v>"
    text = html.escape(new.value, quote=False)
    return "inlineStr", f'<{p}is><{p}t xml:space="preserve">{text}</{p}t></{p}is>'


def _with_cell(row: re.Match[str], number: int, column: int, kind: str, value: str) -> str:
    cells = dict(_cells(row["content"]))
    if old := cells.get(column):
        start, end = old.span()
    else:
        start = end = max((cell.end() for at, cell in cells.items() if at < column), default=0)
    style = f' s="{found}"' if old and (found := _attribute(old, "s")) else ""
    tag, address = f"{row['prefix']}c", f"{_column_letters(column)}{number}"
    cell = f'<{tag} r="{address}"{style} t="{kind}">{value}</{tag}>'
    offset = row.start("content") - row.start()
    return splice(row[0], [(offset + start, offset + end, cell)])


def _unshare_formulas(xml: str, column: int, edits: Edits) -> str:
    """A filled-down formula is stored in its first cell alone. If that goes, each needs its own."""
    if 't="shared"' not in xml:
        return xml
    from openpyxl.formula.translate import Translator

    lost, parts = {}, []
    for number, row in _rows(xml):
        for at, cell in _cells(row["content"] or ""):
            formula = _FORMULA.search(cell["content"] or "")
            if not formula or _attribute(formula, "t") != "shared":
                continue
            group, address = _attribute(formula, "si"), f"{_column_letters(at)}{number}"
            if formula["content"]:
                if number in edits.drop or (number in edits.relabel and at == column):
                    lost[group] = Translator("=" + html.unescape(formula["content"]), address)
            elif group in lost:
                own = html.escape(lost[group].translate_formula(address)[1:], quote=False)
                start, p = row.start("content") + cell.start("content"), formula["prefix"]
                parts.append(
                    (start + formula.start(), start + formula.end(), f"<{p}f>{own}</{p}f>")
                )
    return splice(xml, parts)


def _recalculate_on_opening(parts: dict[str, bytes]) -> None:
    """The calculation chain goes, since Excel calls a file damaged if it lists a lost formula."""
    if parts.pop("xl/calcChain.xml", None) is not None:
        for name in ("[Content_Types].xml", "xl/_rels/workbook.xml.rels"):
            parts[name] = re.sub(rb"<[^<>]*calcChain\.xml[^<>]*/>", b"", parts[name])
    book = parts["xl/workbook.xml"]
    if b"fullCalcOnLoad" not in book:
        parts["xl/workbook.xml"] = re.sub(rb"<(\w+:)?calcPr\b", rb'\g<0> fullCalcOnLoad="1"', book)
