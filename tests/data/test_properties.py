"""Whatever is in the cells, the readers give it back."""

import csv
import io

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labelsift import InputError
from labelsift.data import make_edits, read_dataset, write_fixed
from labelsift.data.formats import csv_pieces
from labelsift.data.names import clean_text
from labelsift.data.table import Request

seeded = settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
TEXTS = st.text('ab é猫,;|"\t\n', max_size=6).map(lambda text: f"x{text}x")
NUMBERS = st.floats(-1e12, 1e12).map(lambda number: float(f"{number:.12g}"))


@pytest.mark.parametrize("name", ["p.csv", "p.jsonl", "p.parquet", "p.xlsx"])
@settings(seeded, max_examples=12)
@given(st.lists(st.tuples(NUMBERS | st.none(), TEXTS), min_size=10, max_size=12))
def test_numbers_and_texts_come_back(save, name, cells):
    cells = [(0.25, "xx"), *cells]
    rows = [{"n": n, "t": t, "y": "ab"[row % 2]} for row, (n, t) in enumerate(cells)]
    numbers, texts = read_dataset(save(rows, name), label="y", keep="n", text="t").columns
    np.testing.assert_array_equal(numbers.values, np.array([n for n, _ in cells], float))
    assert texts.values.tolist() == [clean_text(text) for _, text in cells]


@seeded
@given(
    odd=st.lists(
        st.tuples(
            st.integers(0, 79), st.sampled_from(["", "NA", "-", "007", "a", " 2", "1e3", "$4"])
        ),
        max_size=3,
    ),
    texts=st.lists(TEXTS, min_size=1, max_size=4),
    line=st.sampled_from(["", "\n", ",,,\n", "n,0,t,y\n", "1,2\n", 'Source: 5" disks\n']),
    separator=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n"]),
)
def test_a_file_in_pieces_is_read_and_fixed_like_a_whole_one(
    tmp_path, content, odd, texts, line, separator, end
):
    rows = [
        [str(row * 37 % 11 / 4), str(row % 7), texts[row % len(texts)], row % 3]
        for row in range(80)
    ]
    for row, cell in odd:
        rows[row][row % 2] = cell
    rows = [[row[0].replace(".", ","), *row[1:]] for row in rows] if separator == ";" else rows
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=end)
    writer.writerows([["n", "0", "t", "y"], *rows[:60]])
    text.write(line.replace(",", separator))
    writer.writerows(rows[60:])
    (path := tmp_path / "p.csv").write_bytes(text.getvalue().encode("utf-8-sig"))

    def outcome():
        dataset = read_dataset(path, label="y")
        edits = make_edits("y", dataset.labels, {1: 0, 41: 1, 70: 2}, [30, 79])
        write_fixed(dataset.source, edits, tmp_path / "fixed.csv")
        return content(dataset), dataset.notes, (tmp_path / "fixed.csv").read_bytes()

    whole = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(csv_pieces, "PIECE_BYTES", 300)
        assert "disks" in line or len(csv_pieces.open_pieces(path, Request(["y"]))) > 2
        assert outcome() == whole


def test_an_error_in_a_later_piece_has_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_pieces, "PIECE_BYTES", 100)
    (path := tmp_path / "p.csv").write_text("x,y\n" + "1.5,a\n2.5,b\n" * 50 + "1,a,b\n")
    with pytest.raises(InputError, match="line 102: 3 cells"):
        read_dataset(path, label="y")


@pytest.mark.parametrize("name", ["p.csv", "p.jsonl", "p.parquet", "p.xlsx"])
def test_a_damaged_file_is_read_or_refused_in_one_line(pets, save, name):
    rng, sound = np.random.default_rng(0), (path := save(pets, name)).read_bytes()
    refused = 0
    for start in rng.integers(len(sound), size=25):
        path.write_bytes(sound[:start] + rng.bytes(3) + sound[start + rng.choice([3, 3, 999]) :])
        try:
            assert 10 <= len(read_dataset(path, label="species")) <= 42
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
    assert refused
