import io
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
from PIL import Image

from labelsift.data import Column, Dataset, Source
from labelsift.review.cards import Cards
from labelsift.review.decisions import Decision
from labelsift.review.folder import save_audit
from labelsift.review.inputs import find_inputs
from labelsift.review.learning import updated
from labelsift.review.projection import plane
from labelsift.review.report import report_html, write_report


def test_the_answer_comes_first_and_no_path_is_given_away(made_up_audit, made_up_data):
    audit = made_up_audit(source=Source("/home/ann/private/pets.csv", "content", "label"))[0]
    audit = replace(audit, ignored_columns={"pet_id": "it is an id"})
    page = report_html(audit, made_up_data(audit, "text"))
    order = [
        "pets.csv",
        f"About {audit.noise_rate * 400:.0f} of 400 labels are wrong",
        f"the words of row {audit.p_wrong.argmax()}<",
        "Most similar rows",
        "Noise by class",
        'class="matrix"',
        'class="map"',
        'class="histogram"',
        "it is an id",
    ]
    assert re.search(".*".join(map(re.escape, order)), page, re.DOTALL)
    assert "/home" not in page


def test_the_size_is_bounded_whatever_the_input(made_up_audit, tmp_path):
    audit = made_up_audit(20_000, [f"{i} {'<' * 5000}" for i in range(2000)])[0]
    static = np.random.default_rng(0).integers(256, size=(320, 320, 3), dtype=np.uint8)
    Image.fromarray(static).save(encoded := io.BytesIO(), "BMP")
    cells = {"image": encoded.getvalue(), "text": "&\udc80" * 500_000, "category": "&" * 100_000}
    columns = [
        Column("<" * 999, kind, np.array([cell] * 20_000, object)) for kind, cell in cells.items()
    ]
    audit = replace(audit, ignored_columns={f"{i} {'&' * 999}": "an id" for i in range(5000)})
    write_report(audit, Dataset(columns * 8, audit.labels), tmp_path / "report.html")
    assert 1e6 < (tmp_path / "report.html").stat().st_size < 10e6


def test_the_matrix_of_many_classes_shows_the_most_confused(made_up_audit):
    audit = made_up_audit(6000, [f"class {i}" for i in range(150)])[0]
    audit.suggested[audit.labels.codes == 140] = 77
    matrix = re.search('class="matrix".*?</table>', report_html(audit, None))[0]
    assert matrix.count("<tr>") == 13
    assert re.findall("<bdi>(.*?)</bdi>", matrix)[::12] == ["class 77", "class 140"]


def test_a_table_row_leads_with_the_cell_that_gives_it_away(made_up_audit):
    audit, truth = made_up_audit()
    rng = np.random.default_rng(0)
    columns = [Column(f"noise {i}", "number", rng.normal(size=400)) for i in range(8)]
    columns += [
        Column("empty", "number", np.full(400, np.nan)),
        Column("born", "date", np.full(400, 86_400.0)),
        Column("sound", "category", np.array(["miaow", "woof", "yip"], object)[truth]),
    ]
    row = audit.p_wrong.argmax()
    card = Cards(Dataset(columns, audit.labels)).card(audit, row, whole=True)
    assert re.search("<tr><th>(.*?)</th>", card)[1] == "sound"
    assert f'class="telling">{columns[-1].values[row]}<' in card
    assert "1970-01-02" in card


def test_an_audit_without_signal_or_map_claims_nothing(made_up_audit):
    audit = made_up_audit()[0]
    nothing = {"verdict": np.full(400, "ok", object), "suggested": audit.labels.codes}
    bare = {"sketch": audit.sketch[:, :0], "neighbours": audit.neighbours[:, :0]}
    audit = replace(audit, signal="none", noise_rate_interval=(0, 1), **nothing, **bare)
    page = report_html(audit, None)
    assert "cannot tell" in page
    assert "No row is flagged" in page


def test_the_map_keeps_similar_rows_together(made_up_audit):
    audit, truth = made_up_audit(600, list("abcdefgh"))
    places = plane(audit.sketch)
    nearest = np.argsort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)[:, 1]
    assert np.mean(truth[nearest] == truth) > 0.9
    for odd in (np.zeros((50, 5)), np.ones((3, 1))):
        assert np.isfinite(plane(odd)).all()


def test_the_report_needs_no_heavy_import():
    code = "import sys, labelsift.review.folder; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "pandas", "sklearn", "scipy", "flask"} & set(loaded)


def test_data_from_memory_are_kept_for_the_review(made_up_audit, tmp_path):
    audit = made_up_audit(3)[0]
    columns = [
        Column("note", "text", np.array(["é\0", None, ""], object)),
        Column("photo", "image", np.array([b"\x89\0", tmp_path / "a.png", None], object)),
        Column("weight", "number", np.array([1, np.nan, 3])),
        Column("embedding", "vector", np.ones((3, 384))),
    ]
    save_audit(audit, Dataset(columns, audit.labels), tmp_path, {})
    kept = find_inputs(audit, tmp_path)[0].columns
    np.testing.assert_equal([vars(c) for c in kept], [vars(c) for c in columns[:3]])
    save_audit(audit, None, tmp_path, {})
    assert find_inputs(audit, tmp_path)[0] is None


def test_a_sound_row_shows_first_what_speaks_for_its_label(made_up_audit):
    audit = made_up_audit(200)[0]
    noise = np.random.default_rng(0).normal(size=(8, 200))
    columns = [Column(f"noise {n}", "number", values) for n, values in enumerate(noise)]
    columns.append(Column("telling", "number", 50.0 * audit.labels.codes + noise[0]))
    card = Cards(Dataset(columns, audit.labels)).card(audit, np.argmax(audit.verdict == "ok"))
    assert card.index("<th>telling") < card.index("<th>noise")


def test_a_card_of_a_folders_row_names_its_file(made_up_audit, made_up_data):
    audit = made_up_audit()[0]
    files = [f"cat/{row}<b>.png" for row in range(len(audit.p_wrong))]
    cards = Cards(replace(made_up_data(audit, "text"), files=files))
    assert "cat/7&lt;b&gt;.png" in cards.card(audit, 7)


def test_the_worst_rows_are_open_ones_while_there_are_any(made_up_audit):
    audit = made_up_audit()[0]
    for rows, shown in ((np.argsort(-audit.p_wrong)[:30], False), (np.arange(400), True)):
        reviewed = updated(audit, dict.fromkeys(rows.tolist(), Decision("drop")))
        assert ("Dropped in review" in report_html(reviewed, None)) == shown
