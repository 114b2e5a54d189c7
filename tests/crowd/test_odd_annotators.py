import numpy as np
import pandas as pd
import pytest

from labelsift import consensus

TRUTH = np.arange(300) % 4


def careful(seed):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(300) < 0.1, rng.integers(4, size=300), TRUTH)


def settled(**votes):
    result = consensus(pd.DataFrame(votes), list(votes))
    return result, " ".join(result.summary["notes"])


def test_a_majority_that_always_clicks_one_class_does_not_win():
    result, notes = settled(ann=careful(0), bob=careful(1), x=0, y=0, z=0)
    assert np.mean(result.labels == TRUTH) > 0.85
    assert set(result.annotators["annotator"][:3]) == set("xyz")
    assert "votes of 'x', 'y'" in notes


def test_those_who_agree_on_a_rare_class_are_no_spammers():
    rare = (np.arange(300) < 5).astype(int)
    result, notes = settled(ann=rare, bob=rare, eve=np.random.default_rng(0).integers(2, size=300))
    assert np.mean(result.labels == rare) > 0.99
    assert "for one class" not in notes


def test_two_teams_with_their_own_spellings_are_pointed_out():
    words, letters = np.array(["cat", "dog", "fox", "owl"]), np.array(list("cdfo"))
    votes = [names[careful(seed)] for seed, names in enumerate([words, words, letters, letters])]
    assert "No label of 'p'" in settled(**dict(zip("mnpq", votes, strict=True)))[1]


@pytest.mark.parametrize(("items", "people"), [(range(150, 300), 2), (range(150), 3)])
def test_a_name_in_another_case_is_the_same_person_unless_both_saw_an_item(items, people):
    work = {"ann": range(150), "bob": range(300), "Ann": items}
    rows = [(item, who, TRUTH[item]) for who, own in work.items() for item in own]
    result = consensus(pd.DataFrame(rows, columns=["i", "who", "y"]), "who", item="i", label="y")
    votes = dict(result.annotators[["annotator", "votes"]].to_numpy())
    assert len(votes) == people and votes["bob"] == 300


@pytest.mark.parametrize("seed", range(5))
def test_clickers_do_not_outweigh_the_one_who_sees_a_rare_class(seed):
    rng, rare = np.random.default_rng(seed), (np.arange(1_000) < 15).astype(int)
    result, notes = settled(ann=rare, x=rng.integers(2, size=1_000), y=rng.integers(2, size=1_000))
    assert np.mean(result.labels == rare) > 0.97 and "for one class" not in notes


def test_a_misspelt_word_for_no_vote_is_named():
    votes = pd.DataFrame({"p": ["a", "b", "Unsure"] * 10, "q": ["a", "b", "b"] * 10})
    for word, named in [("unsure", False), ("unsrue", True)]:
        notes = consensus(votes, ["p", "q"], abstain=[word]).summary["notes"]
        assert any("spelling of --abstain" in note for note in notes) == named


def from_long(rows):
    result = consensus(pd.DataFrame(rows, columns=["i", "who", "y"]), "who", item="i", label="y")
    return result, " ".join(result.summary["notes"])


def test_teams_that_see_different_classes_are_not_overruled():
    votes = [careful(seed) for seed in range(3)]
    teams = TRUTH // 2
    result, _ = from_long(
        [(i, 3 * teams[i] + who, votes[who][i]) for i in range(300) for who in range(3)]
    )
    assert np.mean(result.labels == TRUTH) > 0.97
    assert result.summary["expected_wrong"] < 30


def test_a_lazy_annotator_of_every_item_is_not_taken_for_flawless():
    result, notes = settled(ann=careful(0), lazy=np.where(np.arange(300) % 199, 0, TRUTH))
    assert np.mean(result.labels == TRUTH) > 0.85
    assert result.annotators["annotator"][0] == "lazy" and "votes of 'lazy'" in notes


def test_a_class_whose_votes_are_all_outvoted_is_named():
    votes = {name: careful(seed) for seed, name in enumerate("abc")}
    assert "ends up" not in settled(**votes)[1]
    for first, own in enumerate(votes.values()):
        own[first::15] = 7
    assert "Hardly any item ends up as '7'" in settled(**votes)[1]


def test_two_who_never_vary_do_not_outvote_a_careful_one():
    result, notes = settled(ann=careful(0), lazy=0 * TRUTH, idle=0 * TRUTH)
    assert np.array_equal(result.labels, careful(0)) and "votes of 'lazy', 'idle'" in notes


def test_copies_of_one_source_are_pointed_out():
    source = np.where(np.arange(300) % 3, TRUTH, (TRUTH + 1) % 4)
    notes = settled(ann=careful(0), bob=careful(1), one=source, other=source)[1]
    assert "'one', 'other' are nearly the same" in notes
    assert "the same" not in settled(ann=careful(0), bob=source, one=TRUTH, other=TRUTH)[1]


def test_rules_that_vote_for_one_class_or_abstain_count():
    rng = np.random.default_rng(0)
    weak = {n: np.where(rng.random(300) < 0.5, rng.integers(4, size=300), TRUTH) for n in "ab"}
    rules = {f"rule{code}": np.where(code == TRUTH, code, np.nan) for code in range(4)}
    result, notes = settled(**weak, **rules)
    assert np.mean(result.labels == TRUTH) > 0.8 and "for one class" not in notes


def test_experts_who_settle_disputes_are_no_copiers():
    ann, bob = careful(0), np.where(np.arange(300) % 3, TRUTH, (TRUTH + 1) % 4)
    expert = np.where(ann != bob, TRUTH, np.nan)
    assert "the same" not in settled(ann=ann, bob=bob, one=expert, other=expert)[1]


@pytest.mark.parametrize("shared", [False, True])
def test_many_votes_count_in_full_unless_people_err_on_the_same_items(shared):
    rng = np.random.default_rng(0)
    slips = rng.beta(1, 4, 300) if shared else 0.2
    votes = {f"a{i}": (TRUTH + (rng.random(300) < slips)) % 2 for i in range(15)}
    result = settled(**votes)[0]
    assert (result.summary["expected_wrong"] > 10) == shared
    real = np.mean([np.mean(own == TRUTH % 2) for own in votes.values()])
    assert result.annotators["reliability"].mean() == pytest.approx(real, abs=0.02)


def test_lone_votes_stand_where_classes_overlap():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(np.eye(4)[TRUTH]), columns=list("wxyz"))
    owner = rng.integers(2, size=300)
    table[["ann", "bob"]] = np.where(owner[:, None] == [0, 1], TRUTH[:, None], np.nan)
    result = consensus(table, ["ann", "bob"])
    assert np.sum(result.labels != TRUTH) < 10 < len(result.label_again)
