"""Judge what a column holds."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsift.data import arrow, spelling
from labelsift.data.compound import are_links, are_measures, few_tags, numbers_within
from labelsift.data.dataset import Kind
from labelsift.data.pictures import is_picture_name, picture_path
from labelsift.data.table import Table

_READABLE = 0.9  # the share of cells that must be numbers or dates; the rest count as missing
_MOST_PLACEHOLDERS, _FEW_VALUES = 3, 10
_CHAT_FIELDS = ({"role", "content"}, {"from", "value"})
# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]+)?")
_FORMULA = re.compile(r"[^\s()]*\(\S*[A-Za-z]\S*\)\S+")
_ENTRY = re.compile(r"([^\W\d]\S*) #?\w+")
_FILE_NAME = re.compile(
    r"(?i)(?![^/\\]+ (/\S|https?://|[a-z]:\\))"  # words before a path make a sentence
    r"[^\n]*\w\.(jpe?g|png|gif|bmp|tiff?|webp|heic|dcm|wav|mp[34]|flac|ogg|avi|mov|txt|pdf"
    r"|docx?|xlsx?|csv|json|xml|html?|eml|npy|dat|log|bin)"
)


def judge_kind(cells: pa.Array, table: Table) -> Kind | None:
    """None for a type that no model here can use."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        inner = judge_kind(cells.dictionary_decode(), table)
        return "category" if inner == "number" else inner
    if arrow.is_text(kind):
        return _judge_strings(cells.cast(arrow.TEXT), table)
    if arrow.is_number(kind) or pa.types.is_duration(kind) or pa.types.is_time(kind):
        return "number"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "date"
    if pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return "category"
    if arrow.is_list(kind):
        if arrow.is_text(kind.value_type) or holds_chats(kind):
            return "text"
        return "vector" if _are_even(cells) and arrow.is_number(kind.value_type) else None
    return "image" if holds_pictures(cells) else None


def holds_chats(kind: pa.DataType) -> bool:
    if not (arrow.is_list(kind) and pa.types.is_struct(kind.value_type)):
        return False
    return any(fields <= {*kind.value_type.names} for fields in _CHAT_FIELDS)


def _are_even(lists: pa.Array | None) -> bool:
    return lists is not None and len(pc.unique(pc.list_value_length(lists).drop_null())) == 1


def holds_pictures(cells: pa.Array) -> bool:
    """Encoded images, bare or in the struct of a Hugging Face data set."""
    if pa.types.is_struct(cells.type):
        if {field.name for field in cells.type} != {"bytes", "path"}:
            return False
        paths = arrow.spread_sample(pc.struct_field(cells, "path"), 20).to_pylist()
        return any(map(is_picture_name, paths)) or holds_pictures(pc.struct_field(cells, "bytes"))
    if not arrow.is_binary(cells.type):
        return False
    signature = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8|BM|II\*\0|MM\0\*|RIFF....WEBP", re.DOTALL)
    sample = arrow.spread_sample(cells.cast(pa.large_binary()), 20).to_pylist()
    return _share([bool(signature.match(cell)) for cell in sample]) > 0.5


def are_file_names(texts: Sequence[str]) -> bool:
    return _share([len(text) < 300 and bool(_FILE_NAME.fullmatch(text)) for text in texts]) > 0.9


def are_page_links(texts: Sequence[str]) -> bool:
    return are_links(texts) and not are_file_names(texts)


def are_codes(texts: Sequence[str]) -> bool:
    """Like A-1042, 3f9c0b or order 17, and unlike words."""

    def is_code(text: str) -> bool:
        if len(text) > 130 or len(text.split()) > 2 or len(_UNSPACED.findall(text)) > 3:
            return False
        return bool(re.search(r"\d|\w@\w", text))

    stems = {re.sub(r"\d+", "", text) for text in texts if " " in text}
    return _share(list(map(is_code, texts))) > 0.7 and len(stems) <= max(3, len(texts) / 10)


def are_entries(texts: Sequence[str]) -> bool:
    """Codes that begin with one of many words, like TESCO 2231 or Galaxy S21."""
    words = [match[1] for match in map(_ENTRY.fullmatch, texts) if match]
    return len(words) > 0.7 * len(texts) and len(set(words)) > 3 and are_codes(texts)


def _judge_strings(cells: pa.Array, table: Table) -> Kind:
    sample = arrow.spread_sample(cells)
    if len(sample) and all(map(_PLAIN_NUMBER.fullmatch, sample.to_pylist())):  # the usual case
        return "number"
    sample = spelling.without_missing(pc.utf8_trim_whitespace(sample))
    if not len(sample := sample.drop_null()):
        sample = arrow.spread_sample(spelling.without_missing(pc.utf8_trim_whitespace(cells)))
    if not len(sample):
        return "category"
    texts = sample.to_pylist()
    if kind := _number_or_date(sample, table) or _among_placeholders(texts, table):
        return kind
    if all(_are_even(spelling.parse_lists(each)) for each in (sample, cells)):
        return "vector"
    if _are_pictures(texts, table.folder):
        return "image"
    links = are_page_links(texts) and _variety(cells)[1]
    if links or _are_tags(texts) or _are_formulas(texts):
        return "text"
    coded = are_codes(texts) and not are_entries(texts)
    if coded or are_file_names(texts) or are_measures(texts) or few_tags(texts):
        return "category"
    words = np.mean([len(t[:500].split()) + len(_UNSPACED.findall(t[:500])) / 2 for t in texts])
    distinct, varied = _variety(cells)
    prose = (words >= 3 and distinct > 50) or (words >= 4 and distinct > 12) or words >= 7
    return "text" if varied or prose else "category"


def _variety(cells: pa.Array) -> tuple[int, bool]:
    """How many different cells there are, and whether most are. It reads the whole column."""
    distinct = pc.count_distinct(cells).as_py()
    return distinct, distinct > max(len(cells) - cells.null_count, 16) / 2


def _number_or_date(sample: pa.Array, table: Table) -> Kind | None:
    if np.mean(~np.isnan(spelling.parse_numbers(sample, table.decimal_comma).values)) >= _READABLE:
        zero_padded = pc.match_substring_regex(sample, r"^0\d+$").true_count
        # Spaces and apostrophes set off thousands, but not in 4 8 15, or a height of 5'11.
        several = pc.match_substring_regex(sample, r"^\d+[ '’]\d\d?( |$)").true_count
        if not zero_padded and not several:
            return "number"
    return "date" if np.mean(~np.isnan(spelling.parse_dates(sample).values)) >= _READABLE else None


def _among_placeholders(texts: Sequence[str], table: Table) -> Kind | None:
    """The kind of the cells other than a few such as Unknown. None for a column that does
    better as a category, which tells those words apart."""
    usual = Counter(texts).most_common(_MOST_PLACEHOLDERS)
    words = {text for text, count in usual if count > 1 and spelling.is_placeholder(text)}
    rest = [text for text in texts if text not in words]
    if not words or len(set(rest)) <= _FEW_VALUES:
        return None
    if len(words) > 1 and len(rest) < len(texts) / 2:
        return None
    kind = _number_or_date(cells := arrow.from_texts(rest), table)
    if kind == "number" and are_measures(texts):  # which know fewer ways to write a number
        whole = spelling.parse_numbers(cells, table.decimal_comma).values
        first = spelling.parse_numbers(numbers_within(rest)[0], decimal_comma=False).values
        return None if np.all((whole == first) | np.isnan(whole)) else kind
    return kind


def _are_tags(texts: Sequence[str]) -> bool:
    """Like `sku3|sku17`: cells that seldom repeat, made of parts that often do."""
    tags = [tag for text in texts for tag in re.split("[|;]", text[:500])]
    return len(tags) > 2 * len(texts) and len(set(texts)) > max(len(texts) / 2, 2 * len(set(tags)))


def _are_formulas(texts: Sequence[str]) -> bool:
    """Like the molecule CC(=O)Oc1ccccc1, whose digits would make it a code."""
    varied = len({re.sub(r"\d+", "", text[:500]) for text in texts}) > max(len(texts) / 2, 20)
    return varied and _share([bool(_FORMULA.fullmatch(text[:500])) for text in texts]) > 0.4


def _are_pictures(texts: Sequence[str], folder: Path) -> bool:
    if _share(list(map(is_picture_name, texts))) < 0.8:
        return False
    some = [text for text in texts[:: 1 + len(texts) // 50] if is_picture_name(text)]
    return _share([picture_path(text, folder).is_file() for text in some]) > 0.5


def _share(flags: Sequence[bool]) -> float:
    return sum(flags) / max(len(flags), 1)
