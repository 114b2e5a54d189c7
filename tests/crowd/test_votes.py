import numpy as np
import pandas as pd
import polars as pl
import pytest

from labelsift import InputError
from labelsift.crowd.votes import find_columns, votes_in_columns, votes_in_rows, with_items
from labelsift.data.frames import from_memory


def cast(votes):
    names = [votes.labels.classes[code] for code in votes.code]
    return {
        (votes.items[item], votes.annotators[who]): name
        for item, who, name in zip(votes.item, votes.annotator, names, strict=True)
    }


def test_spellings_are_merged_across_annotators_and_empty_cells_are_no_votes():
    table = from_memory({"a": ["cat", "dog", "cat"] * 4, "b": ["Cat ", " ", None] * 4})
    votes = votes_in_columns(table, ["a", "b"])
    assert votes.labels.classes == ["cat", "dog"]
    assert votes.labels.merged == {"cat": ["Cat "]}
    assert np.bincount(votes.annotator).tolist() == [12, 4]
    assert votes.notes == ["Merged spellings of one class: read 'Cat ' as 'cat'."]


def test_an_annotator_with_labels_of_their_own_is_pointed_out():
    table = from_memory({"a": ["cat", "dog"] * 6, "b": ["cat", "fox"] * 6, "c": [1, 2] * 6})
    assert "No label of 'c' is" in votes_in_columns(table, ["a", "b", "c"]).notes[0]


def test_columns_of_any_type_share_their_classes():
    table = pd.DataFrame(
        {
            "int": [1, 2] * 5,
            "float": [1.0, np.nan] * 5,
            "mixed": ["1", 2] * 5,
            "category": pd.Categorical(["1", "2"] * 5, ["0", "1", "2"]),
            "absent": None,
        }
    )
    votes = votes_in_columns(from_memory(table), list(table))
    assert [float(name) for name in votes.labels.classes] == [1, 2]
    assert (votes.code == votes.item % 2).all()
    assert len(votes.code) == 35


def test_na_is_a_class_until_it_is_said_to_be_no_vote():
    table = from_memory({"a": ["x", "y"] * 6, "b": ["NA", "y"] * 6})
    assert "--abstain" in votes_in_columns(table, ["a", "b"]).notes[0]
    votes = votes_in_columns(table, ["a", "b"], abstain=["na"])
    assert (votes.labels.classes, votes.notes) == (["x", "y"], [])


def test_a_long_table_keeps_ids_as_given_and_an_annotators_last_vote():
    rows = [(f"{n:03}", who, "xy"[n % 2]) for n in range(6, 0, -1) for who in "pq"]
    table = pl.DataFrame([*rows, ("001", "p", "x"), ("1", "p", None)], list("iwl"), orient="row")
    table = table.with_columns(pl.col("w").cast(pl.Categorical))
    votes = votes_in_rows(from_memory(table), "i", "w", "l")
    assert list(votes.items) == ["006", "005", "004", "003", "002", "001", "1"]
    assert cast(votes) == {(i, w): label for i, w, label in rows} | {("001", "p"): "x"}
    assert "1 earlier" in votes.notes[0]


def test_items_are_matched_whatever_their_type():
    table = from_memory({"i": [*np.arange(12.0)], "w": ["p"] * 12, "l": ["x", "y"] * 6})
    votes = votes_in_rows(table, "i", "w", "l")
    moved = with_items(votes, [str(n) for n in range(13, -1, -1)], "b.csv")
    assert cast(moved) == {(str(n), "p"): "xy"[n % 2] for n in range(12)}
    assert with_items(votes, [f"{n}.0" for n in range(12)], "b.csv").item.tolist() == [*range(12)]
    with pytest.raises(InputError, match=r"2 items that have votes are not in b\.csv"):
        with_items(votes, range(10), "b.csv")


def test_a_pattern_names_columns():
    table = from_memory({name: [0] for name in ("r1", "x", "r2", "x*")})
    assert find_columns(table, ["r*", "x*", "X"]) == ["r1", "r2", "x*", "x"]
    assert find_columns(table, ["R*"]) == ["r1", "r2"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"i": [None, *range(29)]}, "Row 0 has a label but no 'i'"),
        ({"l": [["x", "y"]] * 30}, "several values"),
        ({"l": np.linspace(0, 1, 30)}, "continuous"),
        ({"l": ["x"] * 30}, "only one class"),
        ({"l": [None] * 30}, "Too few"),
    ],
)
def test_what_is_no_vote_on_a_class_is_refused(change, words):
    table = {"i": list(range(30)), "w": ["p"] * 30, "l": ["x", "y"] * 15} | change
    with pytest.raises(InputError, match=words):
        votes_in_rows(from_memory(table), "i", "w", "l")
