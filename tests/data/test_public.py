import hashlib
import io
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from labelsift.common.errors import InputError
from labelsift.data.public import load_public
from labelsift.data.public.binary import ARCHIVES
from labelsift.data.public.human import HUMAN_LABELS

LABELS = np.array([6, 9, 9, 4, 1, 1, 2, 7, 8, 3, 0, 5])
"""Of ten training rows and two test rows."""
CLASSES = tuple("abcdefghij")
KEYS = ["aggre_label", "random_label1", "random_label2", "random_label3", "worse_label"]


def pixels(side=32):
    return np.random.default_rng(0).integers(0, 256, (12, side, side, 3), np.uint8)


def official_files(name):
    if name == "stl10":
        images = [b"".join(image[..., c].tobytes("F") for c in range(3)) for image in pixels(96)]
        labels = bytes((LABELS + 1).tolist())
        files = {"train_X.bin": b"".join(images[:10]), "test_X.bin": b"".join(images[10:])}
        return files | {"train_y.bin": labels[:10], "test_y.bin": labels[10:]}
    coarse = [19] if name == "cifar100" else []
    records = [
        bytes([*coarse, label]) + b"".join(image[..., c].tobytes() for c in range(3))
        for label, image in zip(LABELS, pixels(), strict=True)
    ]
    names, test = "\n".join(CLASSES).encode() + b"\n\n", b"".join(records[10:])
    if name == "cifar100":
        return {
            "train.bin": b"".join(records[:10]),
            "test.bin": test,
            "fine_label_names.txt": names,
        }
    files = {f"data_batch_{n + 1}.bin": b"".join(records[2 * n : 2 * n + 2]) for n in range(5)}
    return files | {"test_batch.bin": test, "batches.meta.txt": names}


def write_unpacked(name, folder, changes=()):
    root = folder / ARCHIVES[name].root
    root.mkdir(parents=True)
    for member, content in (official_files(name) | dict(changes)).items():
        (root / member).write_bytes(content)
    return root


def write_archive(name, folder, changes=()):
    with tarfile.open(folder / ARCHIVES[name].name, "w:gz", compresslevel=1) as archive:
        for member, content in (official_files(name) | dict(changes)).items():
            entry = tarfile.TarInfo(f"{ARCHIVES[name].root}/{member}")
            if isinstance(content, bytes):
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
            else:
                entry.type, entry.linkname = tarfile.SYMTYPE, str(content)
                archive.addfile(entry)
    return folder / ARCHIVES[name].name


def human_labels(wrong):
    return np.where(np.arange(10) < wrong, 0, LABELS[:10])


def write_human(folder, name="CIFAR-10_human.pt", **changes):
    """As `torch.save` wrote it under NumPy 1."""
    stored = {key: human_labels(wrong) for wrong, key in enumerate(KEYS, 1)}
    content = pickle.dumps(stored | {"clean_label": LABELS[:10]} | changes, protocol=2)
    with zipfile.ZipFile(folder / name, "w") as archive:
        archive.writestr("archive/data.pkl", content.replace(b"numpy._core", b"numpy.core"))
    return folder / name


@pytest.mark.parametrize("write", [write_unpacked, write_archive])
@pytest.mark.parametrize("name", ARCHIVES)
def test_official_formats(name, write, tmp_path):
    source = write(name, tmp_path)
    data, images = load_public(name, tmp_path), pixels(96 if name == "stl10" else 32)
    for part, rows in [(data.train, slice(10)), (data.test, slice(10, None))]:
        np.testing.assert_array_equal(part.images, images[rows], strict=True)
        np.testing.assert_array_equal(part.labels, LABELS[rows], strict=True)
        assert part.images.flags.c_contiguous and part.images.flags.writeable
    assert len(data.classes) == 10 and data.classes[7] == ("monkey" if name == "stl10" else "h")
    assert (data.noisy, data.validation, data.source) == ({}, None, source)
    assert list(tmp_path.iterdir()) == [source]


def test_human_labels_are_attached_and_cut_with_their_rows(tmp_path):
    write_unpacked("cifar10", tmp_path)
    write_human(tmp_path)
    data = load_public("cifar10", tmp_path, rows=(6, 1))
    assert (len(data.train), len(data.train.labels), len(data.test)) == (6, 6, 1)
    assert list(data.noisy) == ["aggregate", "random1", "random2", "random3", "worst"]
    for wrong, labels in enumerate(data.noisy.values(), 1):
        np.testing.assert_array_equal(labels, human_labels(wrong)[:6], strict=True)

    write_unpacked("cifar100", tmp_path)
    write_human(tmp_path, "CIFAR-100_human.pt", noisy_label=human_labels(7), noisy_coarse_label=[1])
    np.testing.assert_array_equal(load_public("cifar100", tmp_path).noisy["fine"], human_labels(7))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"clean_label": LABELS[:10][::-1]}, "clean labels are not those of"),
        ({"worse_label": LABELS[:10] + 1}, "do not fit"),
        ({"worse_label": LABELS[:9]}, "do not fit"),
        ({"worse_label": LABELS[:10].astype(object)}, "label arrays"),
        ({"worse_label": LABELS[:10] / 2}, "label arrays"),
    ],
)
def test_human_labels_that_do_not_belong(changes, message, tmp_path):
    write_unpacked("cifar10", tmp_path)
    write_human(tmp_path, **changes)
    with pytest.raises(InputError, match=message):
        load_public("cifar10", tmp_path)


def test_a_pickle_cannot_call_anything(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    write_unpacked("cifar10", tmp_path)
    write_human(tmp_path, extra=Maker())
    with pytest.raises(InputError, match="label arrays"):
        load_public("cifar10", tmp_path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("side", [16, 12, 1])
def test_shrinking_averages_areas(side, tmp_path):
    write_unpacked("cifar10", tmp_path)
    fine = pixels()[:10].repeat(3, axis=1).repeat(3, axis=2)
    expected = fine.reshape(10, side, 96 // side, side, 96 // side, 3).mean((2, 4))
    images = load_public("cifar10", tmp_path, side=side).train.images
    assert images.dtype == np.uint8 and np.abs(images - expected).max() < 0.501


@pytest.mark.parametrize(
    ("name", "changes", "options", "message"),
    [
        ("cifar10", {"data_batch_3.bin": bytes(3072)}, {}, "data_batch_3.bin is cut short"),
        ("cifar10", {"test_batch.bin": b"\x0a" * 3073}, {}, "outside its 10 classes"),
        ("stl10", {"test_y.bin": b"\0\1"}, {}, "outside its 10 classes"),
        ("stl10", {"test_y.bin": b"\1"}, {}, "2 test images and 1 labels"),
        ("cifar10", {}, {"side": 64}, "from 1 to 32"),
        ("cifar10", {}, {"rows": (-1, 1)}, "two counts"),
    ],
)
def test_refusals(name, changes, options, message, tmp_path):
    write_unpacked(name, tmp_path, changes)
    with pytest.raises(InputError, match=message):
        load_public(name, tmp_path, **options)


def test_damaged_archives(tmp_path):
    archive = write_archive("cifar10", tmp_path)
    whole = archive.read_bytes()
    flipped = whole[:9000] + bytes([whole[9000] ^ 1]) + whole[9001:]
    for content in (whole[:9000], flipped, b"<html>"):
        archive.write_bytes(content)
        with pytest.raises(InputError, match="cannot be read"):
            load_public("cifar10", tmp_path)
    write_archive("cifar10", tmp_path, {"batches.meta.txt": tmp_path / "elsewhere"})
    with pytest.raises(InputError, match="lacks cifar-10-batches-bin/batches"):
        load_public("cifar10", tmp_path)


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A folder that takes the place of CIFAR-10's and CIFAR-10N's hosts."""
    folder = tmp_path / "host"
    folder.mkdir()
    packed = write_archive("cifar10", folder, {"../../escaped": b"!"})
    md5 = hashlib.md5(packed.read_bytes()).hexdigest()
    archive = replace(ARCHIVES["cifar10"], url=packed.as_uri(), md5=md5)
    labels, human = write_human(folder), HUMAN_LABELS["cifar10"]
    keys = {name: (key, KEYS.index(key) + 1) for name, (key, _) in human.keys.items()}
    human = replace(human, url=labels.as_uri(), size=labels.stat().st_size, keys=keys)
    monkeypatch.setitem(ARCHIVES, "cifar10", archive)
    monkeypatch.setitem(HUMAN_LABELS, "cifar10", human)
    return folder


def test_a_download_happens_when_allowed_and_once(host, tmp_path):
    folder = tmp_path / "data"
    with pytest.raises(InputError, match="Allow the download"):
        load_public("cifar10", folder)
    assert not folder.exists()
    first = load_public("cifar10", folder, download=True)
    shutil.rmtree(host)
    for data in (first, load_public("cifar10", folder, download=True)):
        np.testing.assert_array_equal(data.train.images, pixels()[:10])
        np.testing.assert_array_equal(data.noisy["worst"], human_labels(5))
        assert data.source == folder / "cifar-10-batches-bin"
    assert not list(tmp_path.rglob("escaped"))


def test_a_failed_download_leaves_nothing(host, tmp_path):
    folder = tmp_path / "data"
    packed = write_archive("cifar10", host, {"batches.meta.txt": b"other names"})
    with pytest.raises(InputError, match="not the official file"):
        load_public("cifar10", folder, download=True)
    packed.unlink()
    with pytest.raises(InputError, match="Cannot download"):
        load_public("cifar10", folder, download=True)
    assert not list(folder.iterdir())


@pytest.mark.parametrize("changes", [{"worse_label": human_labels(6)}, {"extra": 1}])
def test_downloaded_human_labels_need_their_counts_and_size(changes, host, tmp_path):
    write_human(host, **changes)
    with pytest.raises(InputError, match="not the official file"):
        load_public("cifar10", tmp_path / "data", download=True)
    assert not list((tmp_path / "data").glob("*.pt"))


def test_a_parquet_table_stands_in_and_only_the_chosen_rows_are_decoded(tmp_path):
    cells = []
    for image in pixels():
        Image.fromarray(image).save(file := io.BytesIO(), "PNG")
        cells.append({"bytes": file.getvalue()})
    cells[9] = {"bytes": b"broken"}
    table = {
        "image": cells,
        "gold": [CLASSES[label] for label in LABELS],
        "noisy_worst": [CLASSES[label] for label in human_labels(5)] + [None] * 2,
        "split": ["train"] * 10 + ["test"] * 2,
    }
    pq.write_table(pa.table(table), tmp_path / "cifar10n.parquet")
    data = load_public("cifar10", tmp_path, rows=(7, None))
    assert data.classes == CLASSES
    np.testing.assert_array_equal(data.train.images, pixels()[:7])
    np.testing.assert_array_equal(data.test.labels, LABELS[10:], strict=True)
    np.testing.assert_array_equal(data.noisy["worst"], human_labels(5)[:7], strict=True)
    with pytest.raises(InputError, match="row 9"):
        load_public("cifar10", tmp_path)
    pq.write_table(pa.table(table).drop_columns("split"), tmp_path / "cifar10n.parquet")
    with pytest.raises(InputError, match="with the columns"):
        load_public("cifar10", tmp_path)


@pytest.mark.parametrize(
    ("name", "labels", "noisy"),
    [
        ("cifar10", [6, 9, 9, 4, 1, 1, 2, 7, 8, 3], "worst"),
        ("cifar100", [19, 29, 0, 11, 1, 86, 90, 28, 23, 31], "fine"),
    ],
)
def test_the_real_tables_have_the_official_class_numbers(name, labels, noisy, shared_data):
    data = load_public(name, shared_data, rows=(300, 5), side=16)
    assert data.train.labels[:10].tolist() == labels
    assert data.test.images.shape == (5, 16, 16, 3)
    assert (data.noisy[noisy] != data.train.labels).mean() == pytest.approx(0.4, abs=0.08)


@pytest.fixture
def clothing(tmp_path):
    (tmp_path / "images").mkdir()
    for name, text in {
        "noisy_label_kv": "images/0/a,1.jpg 13\nimages/0/b.jpg 2\nimages/1/c.jpg 5\n",
        "clean_label_kv": "images/1/c.jpg 4\r\nimages/1/d.jpg 0\r\n",
        "noisy_train_key_list": "images/0/b.jpg\nimages/0/a,1.jpg\n\n",
        "clean_val_key_list": "images/1/c.jpg\n",
        "clean_test_key_list": "images/1/d.jpg\n",
    }.items():
        (tmp_path / f"{name}.txt").write_text(text)
    return tmp_path


def test_clothing1m(clothing):
    data = load_public("clothing1m", clothing)
    assert list(data.train.images) == [clothing / "images/0/b.jpg", clothing / "images/0/a,1.jpg"]
    assert data.train.labels is None and data.noisy["web"].tolist() == [2, 13]
    assert (data.validation.labels.tolist(), data.test.labels.tolist()) == ([4], [0])
    assert len(data.classes) == 14
    assert load_public("clothing1m", clothing, rows=(1, 1)).noisy["web"].tolist() == [2]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("clean_label_kv", "images/1/c.jpg 14", "from 0 to 13"),
        ("clean_val_key_list", "images/0/b.jpg", "has no label"),
        ("clean_val_key_list", "images/../../b.jpg", "not in the images folder"),
    ],
)
def test_damaged_clothing1m_lists(name, text, message, clothing):
    (clothing / f"{name}.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        load_public("clothing1m", clothing)


def test_sets_that_cannot_be_had(tmp_path):
    with pytest.raises(InputError, match="on request"):
        load_public("clothing1m", tmp_path)
    with pytest.raises(InputError, match="cifar10, cifar100, stl10, clothing1m"):
        load_public("mnist", tmp_path)


def test_torch_is_not_imported(tmp_path):
    write_unpacked("cifar10", tmp_path)
    write_human(tmp_path)
    code = (
        "import sys; from labelsift.data.public import load_public; "
        "assert load_public('cifar10', '.').noisy and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
