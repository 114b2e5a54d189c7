import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labelsift import InputError
from labelsift.auditing.folder import DECISIONS
from labelsift.data import Source
from labelsift.review.decisions import Decision, DecisionStore, read_decisions

KEEP, DROP = Decision("keep"), Decision("drop")
CAT, DOG, FOX = (Decision("relabel", name) for name in ("cat", "dog", "fox"))


@pytest.fixture(scope="module")
def edition(made_up_audit):
    """An audit with these labels, written as initials, and these keys."""
    template = made_up_audit(10)[0]

    def make(initials, keys, source=None, classes=("cat", "dog", "fox")):
        codes = np.array([[name[0].lower() for name in classes].index(c) for c in initials])
        labels = replace(template.labels, codes=codes, classes=classes, values=classes)
        return replace(template, labels=labels, keys=np.array(keys, np.uint64), source=source)

    return make


def test_reading_creates_no_file(tmp_path, edition):
    assert read_decisions(tmp_path, edition("cd", [1, 2])) == {}
    assert not list(tmp_path.iterdir())


def test_the_latest_decision_counts_and_undo_brings_back_the_one_before(tmp_path, edition):
    audit = edition("ccd", [1, 2, 2**64 - 1])
    store = DecisionStore(tmp_path, audit)
    store.record({0: DOG, 2: DROP})
    second = store.record({0: KEEP, 1: CAT})
    assert read_decisions(tmp_path, audit) == {0: KEEP, 1: KEEP, 2: DROP}
    store.undo(second)
    third = store.record({1: FOX})
    store.undo(second)  # from a tab that has not noticed
    assert third != second
    assert read_decisions(tmp_path, audit) == {0: DOG, 1: FOX, 2: DROP}


@pytest.mark.parametrize(
    ("before", "decided", "after", "expected"),
    [
        (("cdf", [1, 2, 3]), {0: DOG, 2: DROP}, ("fdcc", [3, 2, 9, 1]), {3: DOG, 0: DROP}),
        (("cdf", [1, 2, 3]), {0: DOG, 1: KEEP}, ("fcd", [3, 2, 1]), {2: KEEP, 1: DOG}),
        (("cdf", [1, 2, 3]), {0: DOG}, ("cdf", [7, 2, 3]), {}),
        (("ccc", [1, 1, 1]), {0: DOG}, ("dcc", [1, 1, 1]), {0: KEEP}),
        (("cdd", [1, 1, 1]), {0: DOG, 2: FOX}, ("ddf", [1, 1, 1]), {0: KEEP, 2: KEEP}),
        (("ccd", [1, 1, 2]), {0: DROP}, ("cd", [1, 2]), {}),
        (("cdf", [1, 1, 2]), {0: FOX}, ("fdc", [2, 1, 1]), {2: FOX}),
        (("ccd", [1, 1, 2]), {1: DROP}, ("dccc", [2, 1, 1, 1]), {2: DROP}),
    ],
    ids=[
        "moved",
        "relabelled",
        "edited",
        "copy fixed",
        "copies fixed",
        "copy dropped",
        "conflict",
        "more copies",
    ],
)
def test_decisions_follow_their_rows(tmp_path, edition, before, decided, after, expected):
    DecisionStore(tmp_path, edition(*before)).record(decided)
    later = DecisionStore(tmp_path, edition(*after))
    assert later.read() == expected
    assert later.set_aside() == len(decided) - len(expected)
    later.carry_over()
    assert later.read() == expected


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("cdf"), st.integers(0, 5)), min_size=1), st.data())
def test_a_shuffle_keeps_every_decision_on_its_inputs(tmp_path_factory, edition, rows, data):
    folder = tmp_path_factory.mktemp("audit")
    decided = data.draw(st.sets(st.sampled_from(range(len(rows)))))
    shuffled = data.draw(st.permutations([*rows, ("c", 6)]))
    DecisionStore(folder, edition(*zip(*rows, strict=True))).record(dict.fromkeys(decided, DROP))
    found = read_decisions(folder, edition(*zip(*shuffled, strict=True)))
    assert sorted(shuffled[row] for row in found) == sorted(rows[row] for row in decided)


def test_other_columns_and_then_another_order(tmp_path, edition):
    file = Source("/a.csv", "content", "animal")
    DecisionStore(tmp_path, edition("cdf", [1, 2, 3], file)).record({0: DOG})
    DecisionStore(tmp_path, edition("cdf", [4, 5, 6], file)).carry_over()
    reordered = edition("fdc", [6, 5, 4], replace(file, fingerprint="other"))
    assert read_decisions(tmp_path, reordered) == {2: DOG}


def test_decisions_on_one_label_column_say_nothing_of_another(tmp_path, edition):
    file = Source("/a.csv", "content", "animal")
    DecisionStore(tmp_path, edition("cdf", [1, 2, 3], file)).record({0: DROP})
    assert read_decisions(tmp_path, edition("cdf", [1, 2, 3], replace(file, label="prey"))) == {}


@pytest.mark.parametrize(
    ("order", "survives"), [("random", True), ("sorted", False), ("cycle", False)]
)
def test_with_all_keys_new_only_irregular_labels_identify_rows(tmp_path, edition, order, survives):
    shuffled = np.random.default_rng(0).choice(list("cdf"), 90)
    labels = {"random": shuffled, "sorted": sorted(shuffled), "cycle": "cdf" * 30}[order]
    DecisionStore(tmp_path, edition(labels, range(90))).record({5: DROP})
    found = read_decisions(tmp_path, edition(labels, range(100, 190)))
    assert found == ({5: DROP} if survives else {})


def test_classes_are_matched_by_name(tmp_path, edition):
    DecisionStore(tmp_path, edition("ccf", [1, 2, 3])).record({0: DOG, 1: FOX})
    assert read_decisions(tmp_path, edition("ccd", [1, 2, 4], classes=("Dog", "cat"))) == {
        0: Decision("relabel", "Dog")
    }


def test_changes_of_mind_and_stray_edits_are_no_renumbering(tmp_path, edition):
    store = DecisionStore(tmp_path, edition("c" * 8, range(8)))
    store.record({0: KEEP, 1: KEEP})
    store.record(dict.fromkeys(range(8), DOG))
    assert len(read_decisions(tmp_path, edition("ddddddff", range(8)))) == 8


def test_renumbered_classes_set_the_decisions_aside(tmp_path, edition):
    before = edition("11223", range(5), classes="123")
    decided = {0: KEEP, 1: Decision("relabel", "2"), 2: KEEP, 4: DROP}
    DecisionStore(tmp_path, before).record(decided)
    later = DecisionStore(tmp_path, edition("00112", range(5), classes="012"))
    for _ in range(2):
        assert (later.read(), later.set_aside()) == ({4: DROP}, 3)
        later.carry_over()
    assert read_decisions(tmp_path, before) == decided


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ([9, 1, 1, 2, 3, 3], {1: DROP, 3: KEEP, 4: DOG, 5: DOG}),
        ([3, 3, 2, 1, 1], {2: KEEP, 0: DOG, 1: DOG}),
    ],
)
def test_twins_with_ids_are_told_apart_only_in_the_same_order(tmp_path, edition, keys, expected):
    def with_ids(keys):
        return replace(edition("c" * len(keys), keys), ignored_columns={"id": "an id"})

    DecisionStore(tmp_path, with_ids([1, 1, 2, 3, 3])).record({0: DROP, 2: KEEP, 3: DOG, 4: DOG})
    assert read_decisions(tmp_path, with_ids(keys)) == expected


def test_decisions_teach_nothing_once_the_wrong_labels_are_fixed(tmp_path, edition):
    DecisionStore(tmp_path, edition("cdf", [1, 2, 3])).record({0: DOG, 1: KEEP})
    assert all(d.teaches for d in read_decisions(tmp_path, edition("dcf", [2, 1, 3])).values())
    fixed = read_decisions(tmp_path, edition("ddf", [1, 2, 3]))
    assert [decision.teaches for decision in fixed.values()] == [False, False]


@pytest.mark.parametrize(
    ("decisions", "message"),
    [
        ({9: KEEP}, "no row 9"),
        ({-1: KEEP}, "no row -1"),
        ({0: Decision("relabel", "x")}, "no class"),
    ],
)
def test_a_bad_decision_stores_nothing(tmp_path, edition, decisions, message):
    audit = edition("cd", [1, 2])
    with pytest.raises(InputError, match=message):
        DecisionStore(tmp_path, audit).record({1: DROP, **decisions})
    assert read_decisions(tmp_path, audit) == {}


def test_a_later_format_or_a_damaged_file_is_refused(tmp_path, edition):
    audit = edition("cd", [1, 2])
    sqlite3.connect(tmp_path / DECISIONS).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(InputError, match="later labelsift"):
        read_decisions(tmp_path, audit)
    (tmp_path / DECISIONS).write_text("not a database, " * 20)
    with pytest.raises(InputError, match="Cannot use the decisions"):
        read_decisions(tmp_path, audit)
