"""The encoders in torch, which a GPU runs, against those in 8 bits on the processor."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

from labelsift.features import gpu, images, texts
from labelsift.features.models import model_file

WRITTEN = ["A dull, lifeless film.", "Where do I find the number of my new card?"]


@pytest.fixture
def pretend_gpu(monkeypatch):
    monkeypatch.setattr(gpu, "gpu_device", lambda: "cpu")
    monkeypatch.setattr(gpu, "IMAGES_A_BATCH", 1)
    monkeypatch.setattr(gpu, "TOKENS_A_BATCH", 32)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def both(request, monkeypatch, tmp_path):
    """Embeds in 8 bits, and again in torch."""

    def embed_twice(module, embed):
        eight_bits = embed()
        monkeypatch.setenv("LABELSIFT_CACHE", str(tmp_path / "empty"))
        monkeypatch.setattr(module, "_WORTH_A_GPU", 0)
        monkeypatch.delattr(module, "open_session")
        if request.param == "cpu":
            request.getfixturevalue("pretend_gpu")
        return eight_bits, embed()

    return embed_twice


def shape(kind):
    picture, saved = Image.new("RGB", (64, 64), "white"), io.BytesIO()
    getattr(ImageDraw.Draw(picture), kind)((10, 14, 50, 56), fill="navy")
    picture.save(saved, "PNG")
    return saved.getvalue()


@pytest.mark.parametrize("frame", [images.Frame(140), images.Frame(224, 28)])
def test_images(frame, both):
    cells = [shape("ellipse"), shape("rectangle"), b"not an image"]
    ours, theirs = both(images, lambda: images.embed_images(cells, frame))
    cosines = ours @ theirs.T
    assert cosines.diagonal()[:2].min() > 0.98 > 0.95 > cosines[0, 1]
    assert not theirs[2].any()


def test_a_model_with_registers_and_uneven_gains(both, tmp_path):
    import torch
    from transformers import Dinov2WithRegistersConfig, Dinov2WithRegistersModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "num_attention_heads": 2, "num_hidden_layers": 2}
    model = Dinov2WithRegistersModel(Dinov2WithRegistersConfig(**sizes, patch_size=14))
    with torch.no_grad():
        model.embeddings.register_tokens.normal_()
        model.embeddings.position_embeddings.normal_()
        for layer in model.encoder.layer:
            layer.norm1.weight[:2] = layer.norm2.weight[:2] = 20
    model.save_pretrained(folder := str(tmp_path / "model"))
    cells = [shape("ellipse"), b"not an image"]
    frame = images.choose_frame(cells, folder)
    assert frame == images.Frame(196, 28, middle=4)
    ours, theirs = both(images, lambda: images.embed_images(cells, frame, folder))
    assert ours[0] @ theirs[0] > 0.999
    assert not ours[1].any()


@pytest.mark.parametrize("model", [texts.THOROUGH_MODEL, texts.QUICK_MODEL])
def test_texts(model, both):
    ours, theirs = both(texts, lambda: texts.embed_texts(WRITTEN, model))
    cosines = ours @ theirs.T
    assert cosines.diagonal().min() > 0.98 > 0.9 > cosines[0, 1]


def test_a_folder_that_transformers_cannot_read_stays_on_the_processor(
    pretend_gpu, monkeypatch, tmp_path
):
    monkeypatch.setattr(images, "_WORTH_A_GPU", 0)
    shutil.copy(model_file(images.PHOTO_MODEL, "model.safetensors"), tmp_path)
    vectors = images.embed_images([shape("ellipse")], images.Frame(140), str(tmp_path))
    assert np.linalg.norm(vectors) == pytest.approx(1, abs=0.01)


def test_a_gpu_that_is_too_small_leaves_the_work_to_the_processor(pretend_gpu, monkeypatch):
    import torch
    from transformers import BertModel

    def overflowing(*_):
        tried.append(True)
        raise torch.OutOfMemoryError

    tried = []
    monkeypatch.setattr(BertModel, "forward", overflowing)
    monkeypatch.setattr(texts, "_WORTH_A_GPU", 0)
    assert texts.embed_texts(["Is there room for me?"], texts.THOROUGH_MODEL).any() and tried
