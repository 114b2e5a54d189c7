"""The manual's code runs, and its links and its reference are whole."""

import inspect
import re
from pathlib import Path

import pytest

import labelsift

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page):
    blocks = re.findall(
        r"^```python\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
    return [block for block in blocks if not block.startswith(">>>")]  # those are doctests


@pytest.mark.parametrize("page", [*filter(code_of, PAGES)], ids=lambda page: page.name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for number, block in enumerate(code_of(page), 1):
        exec(compile(block, f"{page.name}, block {number}", "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_has_every_public_name_and_command():
    from typer.main import get_command

    from labelsift.cli import app

    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    names = [*labelsift.__all__, *(f"deep.{name}" for name in labelsift.deep.__all__)]
    names += [f"labelsift {command}" for command in get_command(app).commands]
    assert [name for name in names if f"`{name}" not in reference] == []


def test_the_new_method_is_short_and_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    blocks = code_of(ROOT / "docs" / "methods.md")
    for block in blocks:
        exec(block, names)
    assert sum(len(block.splitlines()) for block in blocks) < 40
    assert names["accuracy"] > 0.88


def test_every_public_signature_can_be_read():
    """Editors and `help` need that, and a type that is imported only for checking breaks it."""
    public = [getattr(home, name) for home in (labelsift, labelsift.deep) for name in home.__all__]
    classes = filter(inspect.isclass, public)
    members = [member for each in classes for member in vars(each).values()]
    assert len([*map(inspect.signature, filter(inspect.isfunction, public + members))]) > 50
