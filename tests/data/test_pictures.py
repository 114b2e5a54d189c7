"""Folders, image paths and Hugging Face files."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from labelsift import InputError
from labelsift.data import (
    Schema,
    input_files,
    make_edits,
    pictures,
    read_dataset,
    read_inputs,
    reread,
    row_keys,
    write_fixed,
)


def test_a_folder_with_splits_and_clutter(photos):
    (photos / "train/cat/.DS_Store").write_text("x")
    (photos / "README.txt").write_text("x")
    (photos / "train/dog/cut.JPG").write_bytes(b"\xff\xd8\xff")
    shutil.copy(photos / "test/cat/0.png", photos / "test/new.png")
    dataset = read_dataset(photos)
    label_of = dict(zip(dataset.files, dataset.labels.given, strict=True))
    assert len(dataset) == 18 and dataset.labels.classes == ["cat", "dog"]
    assert label_of["train/dog/cut.JPG"] == "dog" and label_of["test/new.png"] is None
    assert "README.txt" in dataset.notes[0]
    assert len(set(row_keys(dataset.columns, 18))) == 17


def text_tree(root, folders):
    for folder in folders.split():
        (root / folder).mkdir(parents=True)
        for number in range(6):
            (root / folder / f"{number}.txt").write_text(f"{folder} {number}")
    return root


@pytest.mark.parametrize(
    ("folders", "classes", "unlabelled"),
    [
        ("train/a train/b to_predict", "ab", 6),
        ("train2017/a train2017/b val2017/a val2017/b", "ab", 0),
        ("train/a train/b extra/a", "ab", 0),
        ("train/a train/b train/unsup test/a", "ab", 6),
        ("train/a train/b test/images", "ab", 6),
        ("train/a train/b val/images test/images", "ab", 12),
        ("train/a train/b test/a unlabelled/batch1 unlabelled/batch2 unlabelled/a", "ab", 12),
        ("train/a train/b val/images test/images test/b", "ab", 12),
        ("train/a train/images test/images", ["a", "images"], 0),
        ("train/a train/b test/test test/b", "ab", 6),
        ("labelled/a labelled/b unlabelled/batch1", "ab", 6),
        ("train/a train/b bus car", ["bus", "car", "train"], 0),
        ("train/a train/unknown test/unknown", ["a", "unknown"], 0),
    ],
)
def test_layouts(tmp_path, folders, classes, unlabelled):
    labels = read_dataset(text_tree(tmp_path, folders)).labels
    assert (list(labels.classes), np.sum(labels.codes < 0)) == (list(classes), unlabelled)


def test_holdout_is_a_split_unless_an_earlier_audit_had_none(tmp_path):
    dataset = read_dataset(text_tree(tmp_path, "train/a train/b holdout/a holdout/b"))
    assert set(dataset.splits) == set(reread(dataset.source).splits) == {"train", "holdout"}
    assert reread(replace(dataset.source, options={"found": ["loose folder names"]})).splits is None


def test_a_longer_name_is_a_holdout_too_unless_an_earlier_audit_had_none(tmp_path):
    dataset = read_dataset(text_tree(tmp_path, "train/a train/b val/a holdout_images/b"))
    assert set(reread(dataset.source).splits) == {"train", "val", "holdout_images"}
    earlier = {"found": ["loose folder names", "folders without classes"]}
    assert set(reread(replace(dataset.source, options=earlier)).splits) == {"train", "val", None}


@pytest.mark.parametrize("deep", ["train/train", "train/images"])
def test_classes_at_two_depths_are_refused(tmp_path, deep):
    with pytest.raises(InputError, match=f"{deep}/ lie a level deeper"):
        read_dataset(text_tree(tmp_path, f"{deep}/a {deep}/b val/a val/b"))


def test_an_audit_that_took_unsup_for_a_class_reads_it_so_again(tmp_path):
    source = read_dataset(text_tree(tmp_path, "a b unsup")).source
    assert len(reread(source).labels.classes) == 2
    assert len(reread(replace(source, options={})).labels.classes) == 3


def test_a_moved_file_finds_its_class_s_folder_and_keeps_its_companions(tmp_path):
    root = text_tree(tmp_path / "in", "train/a train/b train/b/more test/A test/B")
    (root / "test/A/0.txt").rename(root / "test/A/x.txt")
    for name in ("A/x.json", "A/x.txt.xmp", "B/x.json"):
        (root / "test" / name).write_text(name)
    dataset, out = read_dataset(root), tmp_path / "out"
    edits = make_edits("label", dataset.labels, {dataset.files.index("test/A/x.txt"): 1}, [])
    write_fixed(dataset.source, edits, out)
    moved = sorted(path.relative_to(out / "test").as_posix() for path in out.rglob("x*"))
    assert moved == ["B/x-2.json", "B/x-2.txt", "B/x-2.txt.xmp", "B/x.json"]


def test_a_changed_image_is_noticed(photos):
    source = read_dataset(photos).source
    (photos / ".DS_Store").write_text("x")
    assert len(reread(source)) == 16
    shutil.copy(photos / "test/cat/0.png", photos / "test/cat/1.png")
    with pytest.raises(InputError, match="has changed"):
        reread(source)


def test_a_flat_folder_has_inputs_but_no_labels(photos):
    flat = photos / "test/cat"
    assert input_files(flat) == ["0.png", "1.png", "2.png", "3.png"]
    assert read_inputs(flat, Schema({"photo": "image"}))[0].values[3] == flat / "3.png"
    assert read_inputs(flat / "1.png", Schema({"photo": "image"}))[0].values[0] == flat / "1.png"
    with pytest.raises(InputError, match="no class folders"):
        read_dataset(flat)


def test_a_folder_of_texts(tmp_path):
    for number in range(12):
        (folder := tmp_path / "mail" / ["ham", "spam"][number % 2]).mkdir(
            parents=True, exist_ok=True
        )
        encoding = ["utf-8", "cp1252", "utf-16"][number % 3]
        (folder / f"{number}.txt").write_bytes("Grüße\r\naus Köln\r\n".encode(encoding))
    dataset = read_dataset(tmp_path / "mail")
    assert dataset.columns[0].values.tolist() == ["Grüße\naus Köln"] * 12


def test_paths_start_at_the_table(photos, save):
    files = input_files(photos)
    rows = [{"file": "photos\\" + name, "y": name.split("/")[1]} for name in files]
    (column,) = read_dataset(save(rows, "p.csv"), label="y").columns
    assert (column.kind, column.values[0]) == ("image", photos / files[0])
    assert read_dataset([photos / name for name in files], [0, 1] * 8).columns[0].kind == "image"


def test_a_fixed_folder_is_a_new_tree(photos, tmp_path):
    def tree(root):
        return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*.*")}

    (photos / "README.txt").write_text("x")
    before, dataset = tree(photos), read_dataset(photos)
    written = write_fixed(
        dataset.source, make_edits("label", dataset.labels, {8: 1}, [0]), tmp_path / "o"
    )
    assert written.moved == {8: "train/dog/0-2.png"}
    assert tree(photos) == before
    del before["test/cat/0.png"]
    before["train/dog/0-2.png"] = before.pop("train/cat/0.png")
    assert tree(tmp_path / "o") == before


def test_hugging_face_parquet_keeps_its_schema_and_class_names(photos, tmp_path):
    images = [{"bytes": (photos / name).read_bytes(), "path": None} for name in input_files(photos)]
    features = {"label": {"_type": "ClassLabel", "names": ["dog", "cat"]}}
    table = pa.table(
        {"image": images, "label": pa.array([0, 1] * 7 + [1, -1], pa.int8())},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pq.write_table(table, path := tmp_path / "p.parquet", compression="zstd")
    dataset = read_dataset(path, label="label")
    assert dataset.labels.given[[0, 1, 15]].tolist() == ["dog", "cat", None]
    assert dataset.columns[0].values[2] == images[2]["bytes"]

    edits = make_edits("label", dataset.labels, {0: 0, 15: 1}, [3])
    write_fixed(dataset.source, edits, out := tmp_path / "o.parquet")
    assert pq.read_schema(out).equals(pq.read_schema(path), check_metadata=True)
    assert pq.read_table(out)["label"].to_pylist() == [1, 1, 0, *[0, 1] * 5, 1, 0]
    assert pq.read_metadata(out).row_group(0).column(0).compression == "ZSTD"


def encoded(picture, kind, **options):
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("mode", ["L", "CMYK", "RGBA", "I;16", "P"])
def test_every_colour_mode_opens_as_rgb(mode):
    assert pictures.open_picture(encoded(Image.new(mode, (6, 4)), "TIFF"), 4).mode == "RGB"


def test_rotated_cut_and_huge_images(monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6
    noise = Image.fromarray(np.random.default_rng(0).integers(255, size=(40, 60), dtype=np.uint8))
    photo = encoded(noise, "JPEG", exif=exif)
    assert pictures.open_picture(photo, 60).size == (40, 60)
    assert pictures.open_picture(photo[:600], 60) is None
    monkeypatch.setattr(pictures, "MAX_PIXELS", 1000)
    assert pictures.open_picture(photo, 60) is None


@pytest.mark.parametrize(("offset", "hottest"), [(29_000, 29_000), (100, 65_535)])
def test_an_offset_or_a_hot_pixel_leaves_deep_greys_their_shades(offset, hottest):
    greys, saved = (offset + np.arange(4_096).reshape(64, 64) // 8).astype(np.uint16), io.BytesIO()
    greys[0, 0] = hottest
    Image.fromarray(greys).save(saved, "PNG")
    assert len(np.unique(pictures.open_picture(saved.getvalue(), 64))) > 80


def saved(picture):
    picture.save(file := io.BytesIO(), "png")
    return file.getvalue()


@pytest.mark.parametrize(("ink", "backdrop"), [("black", 255), ("gray", 255), ("white", 128)])
def test_a_drawing_stays_visible_on_its_backdrop(ink, backdrop):
    drawing = Image.new("RGBA", (8, 8))
    drawing.paste(ink, (2, 2, 6, 6))
    side, shading = pictures.survey_pictures([cell := saved(drawing)])
    assert pictures.open_picture(cell, side, shading).getpixel((0, 0)) == (backdrop,) * 3


def test_twelve_bits_among_sixteen_are_stretched_alone():
    ramp = np.arange(4_096, dtype=np.uint16).reshape(64, 64)
    cells = [saved(Image.fromarray(ramp * gain)) for gain in (16, 16, 8, 1)]
    side, shading = pictures.survey_pictures(cells)
    brightest = [np.max(pictures.open_picture(cell, side, shading)) for cell in cells]
    assert brightest == pytest.approx([255, 255, 127, 255], abs=1)


def test_neither_no_data_nor_a_dark_frame_upsets_the_scale():
    greys = np.random.default_rng(0).random((20, 16, 16), np.float32)
    greys[0, :3, :3], greys[1] = -9_999, 0.01
    files = [io.BytesIO() for _ in greys]
    for each, file in zip(greys, files, strict=True):
        Image.fromarray(each).save(file, "tiff")
    side, shading = pictures.survey_pictures(cells := [file.getvalue() for file in files])
    means = [np.mean(pictures.open_picture(cell, side, shading)) for cell in cells[:3]]
    assert means == pytest.approx([127, 2, 127], abs=10)
