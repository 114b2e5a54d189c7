import numpy as np

from labelsift.data import read_dataset
from labelsift.features import Featurizer
from labelsift.features.openings import shared_openings, shortened
from labelsift.signals.copies import view_keys

HEADER = "You are a careful assistant, and you sort each message into one of our queues. " * 12
MESSAGES = [f"My {thing} is {state}." for thing in ("card", "parcel", "phone") for state in "abcd"]


def views(texts, featurizer=None):
    return (featurizer or Featurizer()).fit_transform(read_dataset(texts, [0, 1] * 6).columns)


def test_the_encoder_reads_past_an_opening_that_all_texts_share():
    featurizer = Featurizer()
    behind = views([HEADER + message for message in MESSAGES], featurizer)
    assert featurizer.plans["shared opening"] == [HEADER + "My "]
    assert len(np.unique(behind.dense, axis=0)) == 12


def test_texts_that_differ_only_past_the_encoders_reach_are_no_copies():
    texts = [f"{row % 3} {HEADER}{message}" for row, message in enumerate(MESSAGES)]
    assert len(np.unique((found := views(texts)).dense, axis=0)) < 6
    assert len(set(view_keys(found))) == 12


def test_the_encoder_reads_past_each_of_a_few_openings():
    texts = [
        f"{who} {HEADER}{message}" for who in ("Be brief.", "Be kind.") for message in MESSAGES
    ]
    found = Featurizer().fit_transform(read_dataset(texts, [0, 1] * 12).columns)
    assert len(np.unique(found.dense, axis=0)) == 24


def test_templates_keep_every_word_in_which_they_part():
    forms = [
        f"The applicant {home} a home in the city, as the form says. They are {job}. {HEADER}"
        for home in ("owns", "rents")
        for job in ("employed", "retired")
    ]
    texts = [form + message for form in forms for message in MESSAGES]
    short = shortened(texts, shared_openings(texts))
    assert len(set(short)) == 48 and max(map(len, short)) < 120
