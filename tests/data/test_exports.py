"""Cells as databases, forms and chat logs export them."""

import json

import numpy as np
import pandas as pd
import pytest

import labelsift
from labelsift.data import Column, Schema, read_dataset, read_inputs, row_keys

RNG = np.random.default_rng(0)
SIZES, LABELS = RNG.integers(1, 3_000, 300), RNG.integers(2, size=300)
GAPS = np.arange(300) % 4 == 0


@pytest.mark.parametrize(
    ("spelt", "word"),
    [
        (lambda n: str(np.datetime64(17_000 + n // 9, "D")), "0000-00-00"),
        (lambda n: f"2:{n // 60:02}:{n % 60:02}", "DNF"),
        (lambda n: f"({n / 4:.2f})" if n % 2 else f"{n / 4:.2f}", "Unknown"),
        (lambda n: f"{n:,}".replace(",", " "), "Unknown"),
        (lambda n: f"{n / 1e7:.2e}", "Not detected"),
    ],
)
def test_many_placeholders_read_as_empty_cells_do(spelt, word):
    cells = pd.Series(map(spelt, SIZES.tolist()), name="value")
    worded, empty = (read_dataset(cells.mask(GAPS, w).to_frame(), LABELS) for w in (word, None))
    assert worded.columns[0].kind == empty.columns[0].kind != "category"
    assert np.array_equal(worded.columns[0].values, empty.columns[0].values, equal_nan=True)
    assert word in worded.notes[0]


def test_json_in_a_cell_reads_as_in_a_json_file(tmp_path):
    objects = [{"size": int(n), "city": ["Köln", "Тверь"][n % 2]} for n in SIZES]
    table = pd.DataFrame({"payload": objects, "y": LABELS})
    table.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    written = [json.dumps(each, separators=",:") for each in objects]
    table.assign(payload=written).to_csv(tmp_path / "rows.csv", index=False)
    table.to_csv(tmp_path / "python.csv", index=False)
    table.to_parquet(tmp_path / "rows.parquet")
    nested = read_dataset(tmp_path / "rows.jsonl", label="y").columns
    for path in (tmp_path / name for name in ("rows.csv", "python.csv", "rows.parquet")):
        new = read_inputs(path, Schema.of(nested))
        for columns in (read_dataset(path, label="y").columns, new):
            assert np.array_equal(row_keys(columns, 300), row_keys(nested, 300))
    assert read_inputs(written[:1], Schema({"message": "text"}))[0].values.tolist() == written[:1]


def test_new_rows_may_lack_a_key_or_have_a_broken_object():
    schema = Schema({"log.http.bytes": "number", "log.coupon": "category"})
    notes, cells = [], ['{"http": {"bytes": 5}}'] * 11 + ['{"http": {"by']
    sizes, coupons = read_inputs(pd.DataFrame({"log": cells}), schema, on_note=notes.append)
    assert np.nansum(sizes.values) == 55 and not any(coupons.values) and "not objects" in notes[0]
    assert np.isnan(
        read_inputs(pd.DataFrame({"log": ["{}", "n/a", "null"]}), schema)[0].values
    ).all()
    assert read_inputs(pd.DataFrame({"LOG": ['{"Coupon": "x"}']}), schema)[1].values == ["x"]
    for cell in ("no object", '{"other": 1}'):
        with pytest.raises(labelsift.InputError, match="no column"):
            read_inputs(pd.DataFrame({"log": [cell]}), schema)


def test_a_few_new_objects_may_lack_a_key_that_training_rows_often_lacked(tmp_path):
    cells = {"size": 2, "tip": np.nan, "log.coupon": np.nan}
    columns = [Column(n, "number", np.array([1, gap])) for n, gap in cells.items()]
    known = Schema.of(columns)
    (path := tmp_path / "new.jsonl").write_text('{"size": 3, "log": {"id": 7}}\n')
    row = json.loads(path.read_text())
    for data in (path, [row], pd.DataFrame([row | {"tip": None}])):
        assert np.isnan([c.values[0] for c in read_inputs(data, known)]).tolist() == [0, 1, 1]
    for data in ([row] * 30, [{"tip": 1}], pd.DataFrame([row])):
        with pytest.raises(labelsift.InputError, match="no column"):
            read_inputs(data, known)


def test_lists_of_any_length_stay_a_category_in_a_single_new_row():
    assert read_inputs([{"items": [3, 4]}], Schema({"items": "category"}))[0].values == ["[3, 4]"]


def test_a_struct_with_a_path_is_not_taken_for_a_file(tmp_path):
    requests = [{"path": f"/page{size % 3}", "size": int(size) % 40} for size in SIZES]
    pd.DataFrame({"request": requests, "y": LABELS}).to_parquet(path := tmp_path / "log.parquet")
    names = [column.name for column in read_dataset(path, label="y").columns]
    assert names == ["request.path", "request.size"]


def test_the_votes_behind_a_label_are_no_input():
    votes = [{"label": [int(y), int(y), 1], "annotator_id": [3, 5, 8]} for y in LABELS]
    found = read_dataset(pd.DataFrame({"annotators": votes, "size": SIZES % 50}), LABELS)
    assert [column.name for column in found.columns] == ["size"]


@pytest.mark.parametrize(
    ("spelt", "words"),
    [
        (lambda n: str(np.datetime64(17_000 + n, "D")), ["Pending", "Returned"]),
        (lambda n: f"${n:,}.50", ["Free", None]),
    ],
)
def test_words_that_may_mean_different_things_stay_apart(spelt, words):
    cells = [(spelt(n), *words)[row % 3] for row, n in enumerate(SIZES.tolist())]
    assert {*read_dataset(pd.DataFrame({"state": cells}), LABELS).columns[0].values} > {*words}


def test_consensus_spreads_objects_too():
    objects = [{"size": int(size)} for size in SIZES]
    table = pd.DataFrame({"ann": LABELS, "bob": LABELS[::-1], "eve": LABELS, "log": objects})
    found = labelsift.consensus(table, ["ann", "bob", "eve"])
    assert found.summary["input_columns"] == ["log.size"]


def test_chats_in_parquet_read_as_in_memory(tmp_path):
    chats = [[{"role": "user", "content": f"Where is my order number {n}?"}] for n in SIZES]
    (table := pd.DataFrame({"messages": chats, "y": LABELS})).to_parquet(tmp_path / "chats.parquet")
    stored, given = (
        read_dataset(d, label="y").columns for d in (tmp_path / "chats.parquet", table)
    )
    assert [*map(json.loads, stored[0].values)] == [*map(json.loads, given[0].values)] == chats


def test_codes_in_a_seldom_filled_column_are_no_ids():
    codes = [f"E{n % 55}.1" if gap else None for n, gap in zip(SIZES, GAPS, strict=True)]
    claims = [f"C{row}.1" if gap else None for row, gap in enumerate(GAPS)]
    found = read_dataset(pd.DataFrame({"third diagnosis": codes, "claim": claims}), LABELS)
    assert found.ignored == {"claim": "it is an id"}
    queues = np.where(GAPS, np.array(["BIL-", "TEC-"])[LABELS] + (SIZES % 30).astype(str), None)
    assert read_dataset(pd.DataFrame({"case": queues}), LABELS).ignored


def test_an_id_that_only_one_class_has_is_named():
    table = pd.DataFrame({"refund_id": np.where(LABELS, np.arange(300), np.nan), "size": SIZES % 9})
    assert "yet it tells of the labels" in read_dataset(table, LABELS).notes[0]


def test_rows_with_no_box_ticked_are_judged():
    ticked = np.random.default_rng(0).random((300, 6)) < np.where(LABELS, 0.7, 0.01)[:, None]
    wrong = np.arange(300) % 10 == 0
    result = labelsift.audit(pd.DataFrame(np.where(ticked, "x", None)), LABELS ^ wrong)
    assert result.p_wrong[wrong & ~ticked.any(axis=1)].min() > 0.5


def test_fix_names_a_column_that_now_passes_for_a_copy(tmp_path):
    table = pd.DataFrame(
        {"test": LABELS, "size": SIZES, "ill": LABELS ^ (np.arange(300) % 10 == 0)}
    )
    table.to_csv(tmp_path / "rows.csv", index=False)
    result = labelsift.audit(tmp_path / "rows.csv", label="ill")
    assert "now agrees" not in str(labelsift.fix(result.decide(keep=[1]), tmp_path / "a.csv").notes)
    mended = result.decide(relabel={row: int(LABELS[row]) for row in range(0, 300, 10)})
    assert "'test' now agrees" in labelsift.fix(mended, tmp_path / "fixed.csv").notes[-1]


def test_training_says_why_no_column_is_left():
    with pytest.raises(labelsift.InputError, match="'order_id', as it is an id"):
        labelsift.train_model(pd.DataFrame({"order_id": SIZES}), LABELS)
