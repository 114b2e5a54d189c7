"""Which columns are used, and as what."""

import uuid

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from labelsift import InputError
from labelsift.data import Schema, read_dataset, read_inputs, row_keys

ROWS = 600
rng = np.random.default_rng(0)
CODES = np.sort(rng.integers(3, size=ROWS))
SPECIES = np.array(["cat", "dog", "fox"])[CODES]
MOMENTS = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.cumsum(rng.integers(1, 9999, ROWS)), "s")

LEFT_OUT = {
    "n": (np.arange(ROWS), "row number"),
    "shuffled": (rng.permutation(ROWS) * 10, "row number"),
    "ticket": (rng.choice(3000, ROWS, replace=False), "id"),
    "invoice": (np.cumsum(rng.integers(1, 900, ROWS)), "id"),
    "customerID": (rng.integers(10**6, size=ROWS), "id"),
    "patient_id": (np.arange(ROWS) // 4, "id"),
    "token": ([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(ROWS)], "id"),
    "order": ([f"Order {n}" for n in range(ROWS)], "id"),
    "padded": ([f"{n:05}" for n in range(ROWS)], "id"),
    "seen": (MOMENTS, "time stamp"),
    "logged": (MOMENTS.astype(str), "time stamp"),
    "t": (1.7e9 + np.cumsum(rng.random(ROWS) * 99), "time stamp"),
    "file": ([f"{name}/my clip {n}.wav" for n, name in enumerate(SPECIES)], "file names"),
    "photo": ([f"{n}.jpg" for n in range(ROWS)], "not found"),
    "code": (2 - CODES, "copy of the label"),
    "coarse_label": (CODES > 0, "copy of the label"),
    "is_dog": ((SPECIES == "dog") * 1, "copy of the label"),
    "fox": (np.where(SPECIES == "fox", "x", None), "copy of the label"),
    "version": (np.ones(ROWS), "same value"),
    "case": ([f"{n}/2024" for n in range(ROWS)], "an id"),
    "blank": ([None] * ROWS, "empty"),
}
USED = {
    "height": (np.sort(rng.normal(size=ROWS)), "number"),
    "income": (rng.lognormal(11, 1, ROWS).astype(int), "number"),
    "population": (np.sort(rng.lognormal(14, 1, ROWS).astype(int)), "number"),
    "views": (rng.integers(10**7, size=ROWS), "number"),
    "shop_id": (rng.integers(12, size=ROWS), "number"),
    "smell": ([f"smell {c}{n % 3}" for n, c in enumerate(CODES)], "category"),
    "zip": (rng.choice(["01234", "98765", "00501"], ROWS), "category"),
    "barks": (SPECIES == "dog", "category"),
    "stature": (rng.choice(["5'9", "5'11", "6'0"], ROWS), "category"),
    "grade": (pd.Categorical(rng.integers(4, size=ROWS)), "category"),
    "job": (rng.choice(["skilled blue collar", "self employed"], ROWS), "category"),
    "born": (pd.Timestamp("1950") + pd.to_timedelta(rng.integers(20_000, size=ROWS), "D"), "date"),
    "review": ([f"we stayed {n} nights and liked it" for n in range(ROWS)], "text"),
    "评论": ([f"这家酒店的第{n}间房非常干净" for n in range(ROWS)], "text"),
    "surname": (["".join(rng.choice(list("abcdeiou"), 7)) for _ in range(ROWS)], "text"),
    "embedding": (list(rng.normal(size=(ROWS, 4))), "vector"),
}


@pytest.mark.parametrize("name", LEFT_OUT)
def test_misleading_columns_are_left_out(name):
    values, reason = LEFT_OUT[name]
    table = pd.DataFrame({name: values, "species": SPECIES})
    assert reason in read_dataset(table, label="species").ignored[name]
    assert not read_dataset(table, label="species", keep=name).ignored


@pytest.mark.parametrize("name", USED)
def test_honest_columns_stay(name):
    values, kind = USED[name]
    dataset = read_dataset(pd.DataFrame({name: values}), SPECIES)
    assert [column.kind for column in dataset.columns] == [kind]


def test_an_id_is_seen_despite_repeated_rows():
    table = pd.DataFrame({"n": np.arange(ROWS), "species": SPECIES})
    assert "n" in read_dataset(table.iloc[[*range(ROWS), *[5] * 10]], label="species").ignored


def test_no_public_table_loses_a_real_column(shared_data):
    paths = [*shared_data.glob("*.parquet"), *shared_data.glob("source/*.parquet")]
    for path in (p for p in paths if p.stat().st_size < 2e6 and "votes" not in p.name):
        table = pd.read_parquet(path)
        gold = table.pop("gold").to_numpy()
        noisy = np.where(rng.random(len(gold)) < 0.15, rng.permutation(gold), gold)
        inputs = table.filter(regex="^(?!noisy_|split$)")
        for labels in (gold, noisy):
            ignored = read_dataset(inputs, labels).ignored
            assert [name for name in ignored if inputs[name].nunique() > 1] == [], path.name


def test_matrices_and_lists():
    matrix = rng.normal(size=(ROWS, 3)).astype(np.float32)
    assert read_dataset(matrix, CODES).columns[0].values.base is matrix
    assert read_dataset(sparse.coo_array(matrix), CODES).columns[0].values.format == "csr"
    assert read_dataset(["good", "bad", None] * 200, CODES).columns[0].kind == "text"
    mixed = read_dataset([[n % 7, "ab"[n % 2]] for n in range(ROWS)], CODES)
    assert [column.kind for column in mixed.columns] == ["number", "category"]
    with pytest.raises(InputError, match="600 rows, but y has 599"):
        read_dataset(matrix, CODES[1:])


def test_a_pandas_index_is_kept_and_checked():
    table = pd.DataFrame(
        {"x": rng.normal(size=ROWS), "y": SPECIES}, index=rng.permutation(ROWS) + 5
    )
    assert read_dataset(table[["x"]], table["y"]).index.equals(table.index)
    with pytest.raises(InputError, match="different orders"):
        read_dataset(table[["x"]], table["y"].sort_index())


def test_new_rows_are_read_as_the_model_knows_them(pets, save):
    trained = read_dataset(save(pets, "p.parquet"), label="species").columns
    schema = Schema.of(trained)
    row = {"extra": 1} | {name.upper(): pets[3][name] for name in reversed(schema.kinds)}
    for name in ("new.csv", "new.xlsx", "new.jsonl", "new.parquet"):
        columns = read_inputs(save([row], name), schema)
        assert [(column.name, column.kind) for column in columns] == [*schema.kinds.items()]
        assert row_keys(columns, 1)[0] == row_keys(trained, 40)[3]
    with pytest.raises(InputError, match="no column 'weight'"):
        read_inputs(save([{"visits": 1, "town": "Oslo"}], "new.csv"), schema)
    with pytest.raises(InputError, match="should hold numbers"):
        read_inputs(save([row | {"WEIGHT": w} for w in ("heavy", "light")], "new.csv"), schema)
    notes = []
    lone = read_inputs(save([row | {"WEIGHT": "Unknown"}], "new.csv"), schema, on_note=notes.append)
    assert np.isnan(lone[0].values).all() and "'Unknown'" in notes[0]


def test_matrices_and_tables_of_numbers_stand_in_for_each_other():
    matrix = rng.normal(size=(2, 2))
    first, _ = read_inputs(matrix, Schema({"a": "number", "b": "number"}))
    assert first.values.tolist() == matrix[:, 0].tolist()
    assert (
        read_inputs(pd.DataFrame(matrix), Schema({"input": "vector"}))[0].values == matrix
    ).all()
    assert read_inputs(["hi"], Schema({"review": "text"}))[0].values.tolist() == ["hi"]


def test_keys_depend_on_the_row_alone(pets):
    table = pd.DataFrame(pets)
    keys = row_keys(read_dataset(table, label="species").columns, 40)
    rows = [*range(39, 9, -1), 12]
    other = table.iloc[rows, ::-1].assign(species=["a", "b"] * 15 + ["c"])
    assert len(set(keys)) == 40
    assert (row_keys(read_dataset(other, label="species").columns, 31) == keys[rows]).all()


def test_keys_of_matrices():
    matrix = np.vstack([np.eye(6), -np.eye(6), np.zeros((1, 6)), -np.zeros((1, 6))])
    dense, thin = (
        row_keys(read_dataset(m, [0, 1] * 7).columns, 14)
        for m in (matrix, sparse.csr_array(matrix))
    )
    assert (dense == thin).all()
    assert len(set(dense)) == 13 and dense[12] == dense[13]


def test_times_are_numbers():
    times = ["59:10", "1:02:03", "DNF", *(f"2:{minute}:00.5" for minute in range(59, 20, -3))] * 2
    (column,) = read_dataset({"finish": times}, [0, 1] * 16).columns
    assert np.array_equal(column.values[:4], [3550, 3723, np.nan, 10740.5], equal_nan=True)


def test_a_column_of_dicts_is_read_as_a_json_file_would_be(tmp_path):
    rng = np.random.default_rng(0)
    meta = [{"id": row, "shop": {"size": rng.random(), "town": "ab"[row % 2]}} for row in range(40)]
    frame = pd.DataFrame({"meta": [*meta[:-1], None], "y": rng.integers(2, size=40)})
    frame.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    kinds = [
        {column.name: column.kind for column in read_dataset(data, label="y").columns}
        for data in (frame, tmp_path / "rows.jsonl")
    ]
    assert kinds[0] == kinds[1] == {"meta.shop.size": "number", "meta.shop.town": "category"}
    assert (
        read_inputs(frame, Schema({"meta.shop.size": "number"}))[0].values[0]
        == meta[0]["shop"]["size"]
    )
    assert read_dataset(frame, label="y", text="meta").columns[0].name == "meta"
