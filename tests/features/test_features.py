import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from onnx import TensorProto
from PIL import Image, ImageDraw

import labelsift
from labelsift import InputError
from labelsift.common.arrays import unit_rows
from labelsift.data import Column
from labelsift.features import Featurizer, graphs, images, ngrams, texts
from labelsift.features.cache import cached_embeddings
from labelsift.features.models import model_file, open_session

WORDS = {
    "english": (
        [
            "goal",
            "striker",
            "referee",
            "stadium",
            "league",
            "coach",
            "penalty",
            "match",
            "keeper",
            "tournament",
        ],
        [
            "oven",
            "flour",
            "recipe",
            "butter",
            "simmer",
            "garlic",
            "pastry",
            "sauce",
            "onion",
            "kitchen",
        ],
    ),
    "thai": (
        ["ฟุตบอล", "ประตู", "นักเตะ", "สนาม", "กรรมการ", "แข่งขัน", "ทีมชาติ", "โค้ช"],
        ["อาหาร", "กระเทียม", "เตาอบ", "แป้งสาลี", "น้ำปลา", "ผัดไทย", "ครัว", "ต้มยำ"],
    ),
}


def sentences(language, rows=160):
    rng, y = np.random.default_rng(0), np.arange(rows) % 2
    return [" ".join(rng.choice(WORDS[language][c], 7)) for c in y], y


def drawing(shape, rng):
    picture = Image.new("RGB", (48, 48), tuple(rng.integers(150, 255, 3)))
    corner = rng.integers(2, 14, 2)
    box = (*corner, *(corner + rng.integers(22, 32)))
    getattr(ImageDraw.Draw(picture), shape)(box, fill=tuple(rng.integers(0, 90, 3)))
    picture.save(encoded := io.BytesIO(), "png")
    return encoded.getvalue()


@pytest.mark.parametrize("language", WORDS)
def test_wrong_labels_are_found_in_text_of_any_script(language):
    written, y = sentences(language)
    y[:12] = 1 - y[:12]
    written[20], written[21] = "", written[21] * 2_000
    result = labelsift.audit(pd.DataFrame({"text": written, "topic": y}), label="topic")
    assert set(np.nan_to_num(result.p_wrong).argsort()[-12:]) == set(range(12))
    assert result.findings["reason"][20] == "The row is empty."


def test_text_and_table_columns_work_together():
    written, topic = sentences("english", 240)
    rng = np.random.default_rng(1)
    size = rng.integers(2, size=240)
    y = 2 * topic + size
    y[:16] = y[:16] ^ np.repeat([1, 2], 8)
    table = pd.DataFrame({"text": written, "size": size + rng.normal(0, 0.1, 240), "y": y})
    assert set(labelsift.audit(table, label="y").p_wrong.argsort()[-16:]) == set(range(16))


def test_an_image_folder_is_audited_and_a_broken_file_is_a_row(tmp_path, tmp_path_factory):
    rng = np.random.default_rng(0)
    for folder, other in (("ellipse", "rectangle"), ("rectangle", "ellipse")):
        (tmp_path / folder).mkdir()
        for number in range(25):
            content = drawing(other if number < 2 else folder, rng)
            (tmp_path / folder / f"{number:02}.png").write_bytes(content)
    (tmp_path / "rectangle" / "99.png").write_bytes(content[:60])
    result = labelsift.audit(tmp_path)
    assert set(result.p_wrong.argsort()[-4:]) == {0, 1, 25, 26}
    assert result.findings["verdict"][50] == "check"
    assert "cannot be read" in result.findings["reason"][50]
    result.save(out := tmp_path_factory.mktemp("audit"))
    assert labelsift.load(out).findings["file"][50] == "rectangle/99.png"
    assert (out / "findings.csv").read_text().endswith(",rectangle/99.png\n")


def test_one_huge_token_does_not_round_the_others_away_in_a_wide_layer():
    rng = np.random.default_rng(0)
    weight, bias = rng.standard_normal((8, 3_072), "f4"), rng.standard_normal(8, "f4")
    tokens = np.abs(rng.standard_normal((1, 5, 3_072), "f4"))
    tokens[0, 4, 7] = 2_000
    graph = graphs.Graph({"layer.weight": weight, "layer.bias": bias}, epsilon=0)
    inputs = {"patches": (TensorProto.FLOAT, 3)}
    session = open_session(graph.serialised(inputs, graph.linear("patches", "layer")), "")
    found, exact = session.run(None, {"patches": tokens})[0], tokens @ weight.T + bias
    assert np.abs(found - exact)[0, :4].max() < 0.1 * exact[0, :4].std()


def test_the_cache_embeds_each_content_once_for_each_model_and_resumes():
    asked = []

    def embed(rows, fail=False):
        for row in rows:
            asked.append(row)
            yield [row], np.full((1, 2), row)
            if fail:
                raise KeyboardInterrupt

    def run(model, how=embed):
        return cached_embeddings(model, [b"a", b"b", b"a"], how, "", lambda *_: None)

    with pytest.raises(KeyboardInterrupt):
        run("one", lambda rows: embed(rows, fail=True))
    assert run("one")[:, 0].tolist() == run("one")[:, 0].tolist() == [2, 1, 2]
    assert asked == [2, 1]
    run("two")
    assert asked == [2, 1, 2, 1]


def test_a_second_audit_with_other_labels_loads_no_encoder(monkeypatch):
    written, y = sentences("english", 40)
    labelsift.audit(written, y)
    monkeypatch.delattr(texts, "open_session")
    assert labelsift.audit(written, 1 - y).signal == "strong"


def test_a_model_in_a_local_folder(tmp_path):
    with pytest.raises(InputError, match="has no"):
        texts.embed_texts(["a goal"], str(tmp_path))
    shutil.copy(model_file(texts.QUICK_MODEL, "tokenizer.json"), tmp_path)
    (tmp_path / "model.onnx").write_bytes(b"broken")
    with pytest.raises(InputError, match="damaged"):
        texts.embed_texts(["a goal"], str(tmp_path))
    graph = model_file(texts.QUICK_MODEL, "onnx/model_quantized.onnx")
    shutil.copy(graph, tmp_path / "model.onnx")
    assert np.array_equal(
        texts.embed_texts(["a goal"], str(tmp_path)),
        texts.embed_texts(["a goal"], texts.QUICK_MODEL),
    )


def test_the_graph_built_from_weights_agrees_with_transformers():
    transformers = pytest.importorskip("transformers")
    written = ["A dull, lifeless film.", "Where do I find the number of my new card?"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(texts.THOROUGH_MODEL)
    model = transformers.AutoModel.from_pretrained(texts.THOROUGH_MODEL).requires_grad_(False)
    states = [model(**tokenizer(text, return_tensors="pt"))[0][0] for text in written]
    exact = unit_rows(np.array([each.mean(dim=0).numpy() for each in states]))
    cosines = texts.embed_texts(written, texts.THOROUGH_MODEL) @ exact.T
    assert cosines.diagonal().min() > 0.98 > 0.9 > cosines[0, 1]


def test_a_folder_of_weights_must_be_a_bert(tmp_path):
    for name in ("tokenizer.json", "model.safetensors", "config.json"):
        shutil.copy(model_file(texts.THOROUGH_MODEL, name), tmp_path)
    own = texts.embed_texts(["a goal"], str(tmp_path))
    assert np.array_equal(own, texts.embed_texts(["a goal"], texts.THOROUGH_MODEL))
    config = json.loads((tmp_path / "config.json").read_text())
    for content in (json.dumps(config | {"model_type": "roberta"}), "{}", "broken"):
        (tmp_path / "config.json").write_text(content)
        with pytest.raises(InputError, match="not a plain BERT"):
            texts.embed_texts(["a foul"], str(tmp_path))


@pytest.mark.parametrize(
    ("rows", "model"), [(300, texts.THOROUGH_MODEL), (30_000, texts.QUICK_MODEL)]
)
def test_the_amount_of_text_settles_the_encoder_for_all_later_rows(rows, model):
    column = Column("text", "text", np.array(sentences("english", rows)[0], object))
    (featurizer := Featurizer()).prepare([column])
    few = list(column.values[:3])
    vectors = featurizer.encode([Column("text", "text", np.array(few, object))])[0]
    assert np.array_equal(vectors, texts.embed_texts(few, model))


def test_thumbnails_get_a_margin_unless_a_stored_model_had_none():
    cells = [drawing("ellipse", np.random.default_rng(0))]
    column = Column("image", "image", np.array(cells, object))
    fresh = Featurizer(image_model=images.PHOTO_MODEL)
    framed = fresh.encode([column])[0]
    assert (fresh.plans["side of image"], fresh.plans["margin of image"]) == (224, 28)
    stored = Featurizer("", images.PHOTO_MODEL, {"side of image": 224}).encode([column])[0]
    assert np.array_equal(stored, images.embed_images(cells, images.Frame(224)))
    assert not np.allclose(stored, framed, atol=0.01)

    Image.new("RGB", (300, 200)).save(photo := io.BytesIO(), "jpeg")
    assert images.choose_frame([photo.getvalue()], images.PHOTO_MODEL) == images.Frame(224)


def test_thumbnails_get_the_larger_encoder_if_it_can_be_had(monkeypatch, tmp_path):
    Image.new("RGB", (300, 200)).save(saved := io.BytesIO(), "jpeg")
    thumbnails, photos = [drawing("ellipse", np.random.default_rng(0))], [saved.getvalue()]
    monkeypatch.setattr(images, "THUMBNAIL_MODEL", str(tmp_path))
    assert images.choose_image_model(thumbnails) == images.PHOTO_MODEL
    (tmp_path / "model.safetensors").touch()
    assert images.choose_image_model(thumbnails) == str(tmp_path)
    assert images.choose_image_model(photos) == images.PHOTO_MODEL
    assert images.choose_image_model(thumbnails, photos) == images.PHOTO_MODEL


def test_ngrams_count_words_pairs_and_characters_within_each_text():
    counts = ngrams.count_ngrams(["Ab cd ab", "AB  CD\nab", "", "猫犬"])
    third = counts.shape[1] // 3
    words, characters, capitals = (counts[:, at * third : (at + 1) * third] for at in range(3))
    assert sorted(words[0].data) == [1, 1, 1, 2]
    assert characters[0].sum() == 7
    assert capitals.sum(axis=1).ravel().tolist() == [[2, 6, 0, 0]]
    assert (counts[0] != counts[1])[:, ngrams.CASELESS].nnz == counts[2].nnz == 0
    assert words[3].nnz == 3


def test_a_stored_featurizer_treats_new_rows_as_it_did_the_old():
    columns = [
        Column("size", "number", np.array([1, 2, np.nan, 1e9, 5, 6])),
        Column("colour", "category", np.array(["a", "b", "a", None, "b", "c"], object)),
        Column("day", "date", 1.7e9 + 86_400 * np.arange(6)),
    ]
    fitted = Featurizer()
    views = fitted.fit_transform(columns)
    restored = Featurizer(plans=json.loads(json.dumps(fitted.plans)), arrays=fitted.arrays)
    again = restored.transform([Column(c.name, c.kind, c.values[2:4]) for c in columns])
    assert np.isfinite(views.dense).all()
    assert np.array_equal(again.dense, views.dense[2:4])
    assert np.array_equal(again.table, views.table[2:4], equal_nan=True)


def test_one_text_in_every_row_is_no_signal():
    assert labelsift.audit(["the same few words again"] * 30, np.arange(30) % 2).signal == "none"


@pytest.mark.parametrize(
    ("cells", "levels"), [(["Oslo", "OSLO", "Bern", "bern"], 2), (["AA", "Aa", "aa", "BB"], 4)]
)
def test_letter_case_makes_no_new_category_of_a_word(cells, levels):
    column = Column("town", "category", np.array(cells * 5, object))
    assert len(np.unique(Featurizer().fit_transform([column]).table)) == levels


def test_another_encoder_than_the_stored_one_is_refused():
    stored = Featurizer(texts.QUICK_MODEL, arrays={"centre 0": np.zeros(768, np.float32)})
    with pytest.raises(InputError, match="another encoder"):
        stored.transform([Column("text", "text", np.array(["a goal", "a foul"] * 3, object))])
