"""The manual's examples run, and its tables list what the code has."""

import re
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

from boltzdyn import registry
from boltzdyn.figures import family
from boltzdyn.provenance.lineage import read_lineage
from boltzdyn.provenance.records import LINEAGE, file_hash

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_readmes_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", PAGES[0].read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    error = names["inferred"].mean[0][1:-1] - names["new"].actions[0][1:-1]
    assert (error**2).mean() < 0.1 * names["new"].actions[0].var()


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
@pytest.mark.parametrize("page", ["library", "static", "sequence", "diffusion"])
def test_a_familys_example_trains_its_model(page):
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.DOTALL
    )
    exec(example, names := {})
    assert names["model"].parameters


def test_every_option_model_rule_and_exhibit_is_documented():
    entries = chain(registry.models().values(), registry.entries(registry.RuleEntry))
    options = {name for entry in entries for name in entry.options.names()}
    names = {*registry.models(), *registry.rule_names(), *options}
    manual = "library", "static", "sequence", "diffusion"
    kinds = registry.DatasetEntry, registry.EvaluatorEntry, registry.ExhibitEntry
    of_studies = {name for kind in kinds for name in registry.named(kind)}
    for pages, expected in ((manual, names), (["studies", "exhibits"], of_studies)):
        text = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in pages)
        assert expected - set(re.findall(r"`([\w-]+)`", text)) == set()


def test_the_table_of_models_is_the_registrys():
    assert family.table() in (ROOT / "docs" / "models.md").read_text(), "Run `make models`."
    assert family.places().keys() == family.PROFILES.keys()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_published_model_is_a_recorded_runs_and_beats_the_paper(monkeypatch):
    monkeypatch.chdir(ROOT)
    (example,) = re.findall(r"```python\n(.*?)```", Path("docs/results.md").read_text(), re.DOTALL)
    exec(example, names := {})
    folder, data = Path(names["folder"]), names["data"]
    lineage = read_lineage(Path("results/published/environments") / LINEAGE)
    recorded = [own.outputs.get("model.npz") for own in lineage.values()]
    assert file_hash(folder / "latent-frbm.npz") in recorded
    for found, truth, most in (("frames", data.states, 391), ("torques", data.actions, 0.34)):
        assert np.nanmean(((np.array(names[found]) - truth) ** 2).sum(axis=2)) < most
