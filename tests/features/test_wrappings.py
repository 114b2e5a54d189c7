import json

import numpy as np
import pandas as pd
import pytest

from labelsift.data import read_dataset
from labelsift.features import Featurizer, featurizer, wrappings
from labelsift.features.writing import plan_writing

LABELS = np.arange(40) % 2


@pytest.fixture
def embedded(monkeypatch):
    """The first text of each call to the encoder, when these columns are turned into features."""

    def run(**cells):
        seen = []

        def encoder(texts, *_):
            seen.append(texts[0])
            return np.random.default_rng(0).normal(size=(len(texts), 8)).astype("f4")

        monkeypatch.setattr(featurizer, "embed_texts", encoder)
        Featurizer().fit_transform(read_dataset(pd.DataFrame(cells), LABELS, text=[*cells]).columns)
        return seen

    return run


def test_mails_and_chats_lose_their_wrapping(embedded):
    mail = "Message-ID: <{0}@x>\nFrom: ann@x.org\nSubject: Lunch\nTo: bob@x.org\n\nAt {0}?"
    assert embedded(mail=[mail.format(n) for n in range(40)]) == ["Lunch\nAt 0?\nann@x.org"]
    chats = [[{"id": n, "role": "user", "content": f"hi {n}"}] for n in range(40)]
    assert embedded(chat=chats) == embedded(chat=[*map(json.dumps, chats)]) == ["user: hi 0"]
    call = {"role": "assistant", "content": None, "tool_calls": ["refund"]}
    assert "refund" in embedded(chat=[[*chat, call] for chat in chats])[0]
    form = "From: ann\nSubject: Form\nMessage: my card was stolen\n\nSent {}"
    assert "stolen" in embedded(form=[form.format(n) for n in range(40)])[0]
    assert embedded(other=[f'[{{"a": {n}}}]' for n in range(40)]) == ['[{"a": 0}]']


def test_a_shared_context_is_left_out_of_a_second_embedding(embedded):
    reviews = [f"review {n}" for n in range(40)]
    seen = embedded(review=reviews, about=["a fine red lamp", "a small old radio"] * 20)
    assert seen == ["review 0\na fine red lamp", "review 0"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[{"from": "human", "value": "Hello"}]', "human: Hello"),
        ("[{'role': 'user', 'content': \"It's late\"}]", "user: It's late"),
        (
            "<!DOCTYPE html><style>p {}</style><!-- x --><p>Fish &amp; chips, 1 < 2",
            "Fish & chips, 1 < 2",
        ),
        ("<html><nav-bar>Home</nav-bar><p>Fish", "Home Fish"),
        ("<b>Bold</b> words", "<b>Bold</b> words"),
    ],
)
def test_other_chats_and_pages(text, words):
    assert wrappings.unwrapped(text) == words


def test_the_encoder_gets_a_post_without_its_handles():
    posts = [f"RT @fan{n}: what a game @Club https://t.co/x{n} me@example.org" for n in range(12)]
    writing = plan_writing(read_dataset(posts, [0, 1] * 6).columns, {})
    assert writing.joined == posts
    assert set(writing.for_encoder(posts)) == {"what a game @Club me@example.org"}
