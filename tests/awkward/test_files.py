"""Awkward files, from the audit to the fixed copy."""

import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

import labelsift
from labelsift import InputError


def titled(table):
    head, *lines = [line + "," for line in table.to_csv(index=False).splitlines()]
    return "\n".join(["Our pets", "", head, *lines[:50], "", ",,,,,", *lines[50:], ""]).encode()


SAVED_AS = {
    "semicolons": lambda t: t.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "tabs": lambda t: t.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "mark": lambda t: t.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "titles": titled,
    "other name": lambda t: t.rename(columns={"pet": "PET "}).to_csv(index=False).encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_dialect_changes_no_finding_and_is_kept(audit_file, run, pets, form):
    Path("pets.csv").write_bytes(SAVED_AS[form](pets))
    result, clean = audit_file("pets.csv", "--label", "Pet"), labelsift.audit(pets, label="pet")
    assert result.found["p_wrong"].astype(float).tolist() == clean.p_wrong.round(6).tolist()
    run("fix", "audit", "--auto", "relabel", "--out", "fixed.csv")
    fixed = labelsift.fix_table(clean, pets, label="pet", auto="relabel")
    assert fixed.relabelled and Path("fixed.csv").read_bytes() == SAVED_AS[form](fixed.data)


def test_quoted_line_breaks_and_quotes(audit, run, pets):
    result = audit(pets := pets.assign(mood=['said "no",\nand left', "calm"] * 90))
    run("fix", "audit", "--auto", "drop", "--out", "fixed.csv")
    assert result.wrong.any()
    assert pd.read_csv("fixed.csv").values.tolist() == pets[~result.wrong].values.tolist()


@pytest.mark.parametrize(
    ("old", "new", "label", "message"),
    [
        ("", "", "pets", "nearest names are 'pet'"),
        ("émeu\n", "émeu,oh\n", "pet", "line 3: 6 cells"),
        ("speed", "age", "pet", "line 1: two columns"),
    ],
)
def test_a_wrong_name_or_a_broken_line(run, pets, old, new, label, message):
    Path("pets.csv").write_bytes(pets.to_csv(index=False).replace(old, new, 1).encode())
    assert message in run("audit", "pets.csv", "--label", label, fails=True)
    with pytest.raises(InputError, match=message):
        labelsift.audit("pets.csv", label=label)


def test_a_workbook_with_sheets_formulas_and_dates(audit_file, run, pets):
    book = openpyxl.Workbook()
    book.active.append(["Count", "=COUNTA(Data!E:E)"])
    (sheet := book.create_sheet("Data")).append([*pets, "seen", "double"])
    for row, cells in enumerate(pets.values.tolist(), 2):
        sheet.append([*cells, datetime.date(2024, 1, 1 + row % 5), f"=A{row}*2"])
    book.save("pets.xlsx")
    result = audit_file("pets.xlsx", "--label", "pet")
    assert (labelsift.audit("pets.xlsx", label="pet", sheet="data").wrong == result.wrong).all()
    run("fix", "audit", "--auto", "relabel", "--out", "fixed.xlsx")
    before, after = (
        {(s.title, c.coordinate, c.value) for s in openpyxl.load_workbook(n) for r in s for c in r}
        for n in ("pets.xlsx", "fixed.xlsx")
    )
    suggested = result.found["suggested"][result.wrong]
    assert len(before) == len(after) and len(suggested)
    assert after - before == {("Data", f"E{row + 2}", new) for row, new in suggested.items()}


def test_an_untidy_folder_of_images(audit_file):
    rng, upright = np.random.default_rng(0), Image.Exif()
    upright[0x0112] = 6
    forms = {"L": "png", "CMYK": "jpg", "RGBA": "png", "I;16": "png", "RGB": "jpg"}
    for folder in ("test/dark", "test/light", "train/dark", "train/light"):
        (place := Path("photos", folder)).mkdir(parents=True)
        (place / ".DS_Store").write_bytes(b"\0")
        for number, (mode, suffix) in enumerate(forms.items()):
            pixels = rng.integers(60, size=(24, 32), dtype=np.uint8) + 190 * ("light" in folder)
            Image.fromarray(pixels).convert(mode).save(place / f"{number}.{suffix}", exif=upright)
    (place / "5.png").write_bytes((place / "0.png").read_bytes()[:90])
    found = audit_file("photos").found
    assert found["reason"].str.contains("cannot be read").tolist() == [False] * 20 + [True]
    assert labelsift.audit("photos").findings["verdict"].tolist() == found["verdict"].tolist()


def test_another_script_with_empty_and_very_long_texts(audit):
    rng = np.random.default_rng(0)
    words = {
        "γάτα": "νιαούρισμα μουστάκια ψάρι γάλα ύπνος",
        "σκύλος": "γάβγισμα λουρί κόκαλο βόλτα ουρά",
    }
    labels = [*words] * 30
    texts = [" ".join(rng.choice(words[label].split(), 5)) for label in labels]
    texts[10], texts[11], labels[:2] = None, texts[11] * 2_000, labels[1::-1]
    found = audit(pd.DataFrame({"story": texts, "pet": labels})).found
    assert found.index[found["verdict"] != "ok"].tolist() == [0, 1, 10]
    assert "empty" in found["reason"][10]


def test_markup_and_formulas_stay_text(audit_file, run, pets):
    names = {"kitten": "=SUM(A1)", "puppy": "<script>alert(1)</script>", "émeu": "@cmd"}
    book = openpyxl.Workbook()
    for cells in [list(pets), *pets.assign(pet=pets["pet"].map(names)).values.tolist()]:
        book.active.append(cells)
        book.active.cell(book.active.max_row, 5).data_type = "s"
    book.save("pets.xlsx")
    found = audit_file("pets.xlsx", "--label", "pet").found
    assert set(found["label"]) == {"'=SUM(A1)", names["puppy"], "'@cmd"}
    report = Path("audit/report.html").read_text()
    assert "&lt;script&gt;alert" in report and "<script>alert" not in report
    run("fix", "audit", "--auto", "relabel", "--out", "fixed.xlsx")
    cells = openpyxl.load_workbook("fixed.xlsx").active["E"]
    assert {cell.data_type for cell in cells} == {"s"} and cells[1].value == "=SUM(A1)"


def test_a_changed_input_stops_the_fix_and_a_second_audit_keeps_the_decisions(audit, run, pets):
    audit(pets).python.decide(relabel={0: "kitten"}, drop=[50]).save("audit")
    pets[::-1].to_csv("pets.csv", index=False)
    labelsift.audit("pets.csv", label="pet").save("audit")
    pets.to_csv("pets.csv", index=False)
    assert "has changed" in run("fix", "audit", "--out", "fixed.csv", fails=True)
    with pytest.raises(InputError, match="has changed"):
        labelsift.fix("audit", "fixed.csv")
    run("audit", "pets.csv", "--label", "pet", "--out", "audit")
    changes = labelsift.fix("audit", "fixed.csv").changes
    assert [(change.row, change.new) for change in changes] == [(0, "kitten"), (50, None)]
