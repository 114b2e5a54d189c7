"""Decisions stay with their rows, and their options with the audit, as the data move on."""

import numpy as np
import pandas as pd
import pytest

import labelsift
from labelsift import InputError
from labelsift.review.decisions import Decision, DecisionStore


def table(rows=240, seed=0, gold=None):
    """The first twelve labels are wrong."""
    rng = np.random.default_rng(seed)
    gold = rng.integers(3, size=rows) if gold is None else gold
    cells = pd.DataFrame(rng.normal(5 * np.eye(3)[gold]).round(3), columns=list("abc"))
    return cells.assign(label=(gold + (np.arange(len(gold)) < 12)) % 3)


@pytest.fixture(params=["file", "frame"])
def audit(request, tmp_path):
    def run(frame, label="label", **options):
        frame.to_csv(path := tmp_path / "rows.csv", index=False)
        return labelsift.audit(path if request.param == "file" else frame, label=label, **options)

    return run


def decided(result, folder):
    return set(labelsift.load(result.save(folder)).decisions)


def test_blocks_that_are_each_sorted_by_label_do_not_identify_their_rows(audit, tmp_path):
    design = np.tile(np.repeat([0, 1, 2], 8), 10)
    result = audit(first := table(gold=design)).decide(keep=[20])
    moved = first.iloc[np.r_[:16, 17, 16, 18:240]]
    with pytest.raises(InputError, match="another order"):
        labelsift.fix_table(result, moved, label="label")
    assert decided(result, tmp_path / "audit") == {20}
    assert not decided(audit(table(seed=1, gold=design)), tmp_path / "audit")


def test_decisions_on_one_column_of_labels_say_nothing_of_another(audit, tmp_path):
    frame = table().assign(other=table(seed=1)["label"])
    assert decided(audit(frame, ignore=["other"]).decide(keep=[0]), tmp_path / "audit")
    assert not decided(audit(frame, "other", ignore=["label"]), tmp_path / "audit")


def test_decisions_follow_when_a_constant_column_begins_to_vary(audit, tmp_path):
    spring = table().assign(batch="spring")
    audit(spring).decide(keep=[0, 5]).save(tmp_path / "audit")
    both = pd.concat([table(30, 1).assign(batch="summer"), spring], ignore_index=True)
    assert decided(audit(both), tmp_path / "audit") == {30, 35}


@pytest.mark.parametrize("option", ["ignore", "group"])
def test_decisions_follow_when_a_files_column_is_left_out_in_a_new_order(tmp_path, option):
    table().to_csv(path := tmp_path / "rows.csv", index=False)
    labelsift.audit(path, label="label").decide(keep=[0]).save(tmp_path / "audit")
    table()[::-1].to_csv(path, index=False)
    again = labelsift.audit(path, label="label", **{option: "c"})
    assert decided(again, tmp_path / "audit") == {239}


def test_decisions_follow_past_a_new_column_and_new_rows(audit, tmp_path):
    audit(table()).decide(keep=[0, 5]).save(tmp_path / "audit")
    both = pd.concat([table(30, 1), table()], ignore_index=True)
    assert decided(audit(both.assign(d=np.arange(270) % 7)), tmp_path / "audit") == {30, 35}


def test_decisions_follow_when_a_files_numbers_become_categories(tmp_path):
    (first := table().assign(rooms=np.arange(240) % 4)).to_csv(path := tmp_path / "rows.csv")
    labelsift.audit(path, label="label").decide(keep=[0]).save(tmp_path / "audit")
    pd.concat([table(60, 1).assign(rooms="5 or more"), first], ignore_index=True).to_csv(path)
    assert decided(labelsift.audit(path, label="label"), tmp_path / "audit") == {60}


def test_a_class_that_was_split_since_the_review_stays_split(audit, tmp_path):
    first = table()
    kept = np.flatnonzero(first["label"] == 0)[-8:].tolist()
    audit(first).decide(keep=kept[1:], relabel={kept[0]: 1}).save(tmp_path / "audit")
    first.loc[[*kept[:3], 100, 101], "label"] = 3
    assert decided(audit(first), tmp_path / "audit") == {kept[0], *kept[3:]}


def test_a_class_stays_split_although_no_kept_row_shows_it(audit, tmp_path):
    first = table()
    kept, relabelled = (int(np.flatnonzero(first["label"] == label)[-1]) for label in (0, 1))
    audit(first).decide(keep=[kept, 20], relabel={relabelled: 2}).save(tmp_path / "audit")
    first.loc[[kept, relabelled, 100, 101], "label"] = [3, 4, 3, 4]
    assert decided(audit(first), tmp_path / "audit") == {20}


def test_a_drop_does_not_pass_to_the_copy_that_was_given_its_label(audit, tmp_path):
    first = table()
    first.iloc[200] = first.iloc[100]
    first.loc[100, "label"] = ((label := first["label"][200]) + 1) % 3
    result = audit(first).decide(relabel={100: int(label)}, drop=[200], keep=[20])
    result.save(tmp_path / "audit")
    fixed = labelsift.fix_table(result, first, label="label").data
    assert decided(audit(fixed), tmp_path / "audit") == {20}


def test_a_new_twin_with_another_id_does_not_take_a_decision(audit, tmp_path):
    first = table().assign(id=[f"r{row}" for row in range(240)])
    audit(first).decide(drop=[100, 101]).save(tmp_path / "audit")
    both = pd.concat([first[100:101].assign(id="r999"), first], ignore_index=True)
    assert decided(audit(both), tmp_path / "audit") == {102}


@pytest.mark.parametrize("ignore", [["cells"], ["more"], []])
def test_rows_of_one_class_that_changed_places_are_refused_in_any_table(ignore):
    order = np.arange(len(frame := table()))
    objects = frame[[*"bc"]].to_dict("records")
    frame = frame[["a", "label"]].assign(cells=objects, more=objects[::-1])
    pair = np.flatnonzero(frame["label"] == 0)[:2]
    order[pair] = pair[::-1]
    result = labelsift.audit(frame, label="label", ignore=ignore)
    with pytest.raises(InputError, match="another order"):
        labelsift.fix_table(result, frame.iloc[order], label="label")


def test_whole_numbers_are_the_same_classes_once_a_gap_makes_them_floats(audit, tmp_path):
    frame, folder = table(), tmp_path / "audit"
    audit(frame).decide(relabel={0: 1, 1: 0}).save(folder)
    floats = frame.astype({"label": float})
    fixed = labelsift.fix_table(folder, floats, label="label").data
    assert fixed["label"][:2].tolist() == [1, 0] and fixed["label"].dtype == float
    assert "decisions used" in str(labelsift.train_model(floats, audit=folder).report)
    longer = pd.concat([frame, table(5, 1).drop(columns="label")], ignore_index=True)
    assert decided(audit(longer), folder) == {0, 1}


def test_fixing_from_a_result_heeds_the_page_that_it_served(tmp_path):
    result = labelsift.audit(frame := table(), label="label")
    assert result.wrong[:2].all()
    result.review(tmp_path).stop()
    DecisionStore(tmp_path, result.audited).record({0: Decision("keep")})
    fixed = labelsift.fix_table(result.decide(keep=[1]), frame, label="label", auto="drop").data
    assert list(fixed.index[:2]) == [0, 1] and len(fixed) < len(frame)


def test_training_takes_the_columns_and_the_split_of_the_audit(audit, tmp_path):
    frame = table().assign(part=np.tile(["train", "train", "test"], 80))
    audit(frame, ignore=["c"], split="part").save(folder := tmp_path / "audit")

    def columns(data, *label, **options):
        model = labelsift.train_model(data, *label, audit=folder, **options)
        assert "the 80 rows of 'test'" in str(model.report)
        return list(model.schema.kinds)

    assert columns(frame, "label") == ["a", "b"]
    assert columns(frame.drop(columns="label"), frame["label"]) == ["a", "b"]
    assert columns(tmp_path / "rows.csv", keep=["c"]) == ["a", "b", "c"]


@pytest.mark.parametrize(("relabel", "count"), [({}, 3), ({0: 3}, 4)])
def test_training_takes_an_audit_whose_probs_had_a_further_class(audit, tmp_path, relabel, count):
    probs = np.exp((frame := table()).assign(label=-3).to_numpy())
    result = audit(frame, probs=probs / probs.sum(axis=1, keepdims=True))
    folder = result.decide(relabel=relabel).save(tmp_path / "audit")
    assert len(labelsift.train_model(frame, label="label", audit=folder).classes) == count
