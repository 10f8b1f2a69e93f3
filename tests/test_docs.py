"""The manual's examples run, and its tables list what the code has."""

import re
from itertools import chain
from pathlib import Path

import pytest

from boltzdyn import catalogue
from boltzdyn.figures.exhibits import EXHIBITS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readmes_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    error = names["inferred"].mean[0][1:-1] - names["new"].actions[0][1:-1]
    assert (error**2).mean() < 0.1 * names["new"].actions[0].var()


def test_every_option_model_rule_and_exhibit_is_documented():
    entries = chain(catalogue.MODELS.values(), *catalogue.RULES.values())
    options = {name for entry in entries for name in entry.options.names()}
    names = {*catalogue.MODELS, *catalogue.RULES, *options}
    for page, expected in (("library.md", names), ("studies.md", EXHIBITS)):
        assert set(expected) <= set(re.findall(r"`([\w-]+)`", (ROOT / "docs" / page).read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
