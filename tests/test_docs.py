"""The manual's examples run, its links hold, and its numbers are the published ones."""

import inspect
import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from docutils.utils.math.latex2mathml import tex2mathml

from boltzdyn import descriptions, registry, storage
from boltzdyn.figures import family
from boltzdyn.provenance.lineage import read_lineage
from boltzdyn.provenance.records import LINEAGE, file_hash
from docs.builder import interface, measured, pages, reference
from docs.builder.pages import ROOT

PAGES = {str(page.relative_to(ROOT)): page for page in pages.pages()}
MEASURED = "README.md", "docs/results.md", "docs/comparisons.md", "docs/performance.md"


@cache
def complete(page):
    return reference.filled(page.read_text())


def run_python(page):
    names = {}
    for language, example in pages.FENCE.findall(PAGES[page].read_text()):
        if language == "python":
            exec(example, names)
    return names


def test_the_readmes_example(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = run_python("README.md")
    (states,), (forecast,) = names["data"].states, names["forecast"].mean
    assert np.nanmean((forecast - states) ** 2) < 0.1 * states.var()


def test_the_transition_models_example():
    names = run_python("docs/transition.md")
    error = names["inferred"].mean[0][1:-1] - names["new"].actions[0][1:-1]
    assert (error**2).mean() < 0.1 * names["new"].actions[0].var()


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
@pytest.mark.parametrize("page", ["library", "static", "sequence", "diffusion"])
def test_a_familys_example_trains_its_model(page):
    assert run_python(f"docs/{page}.md")["model"].parameters


def test_every_model_rule_data_set_evaluator_and_exhibit_is_explained():
    kinds = registry.DatasetEntry, registry.EvaluatorEntry, registry.ExhibitEntry
    names = {*registry.models(), *registry.rule_names()}
    names |= {name for kind in kinds for name in registry.named(kind)}
    text = "".join(page.read_text() for name, page in PAGES.items() if name.startswith("docs/"))
    assert names - set(re.findall(r"`([\w-]+)`", text.replace(family.table(), ""))) == set()


def test_every_option_is_described():
    entries = *registry.models().values(), *registry.entries(registry.RuleEntry)
    described = ((e.name, own) for e in entries for own in descriptions.described(e.options()))
    assert [(name, own.name) for name, own in described if not own.meaning] == []


def test_every_public_call_has_its_arguments_its_result_and_an_example():
    missing = {}
    for name, call in interface.calls():
        declared, docstring = inspect.signature(call), call.__doc__
        found = {own.lstrip("*") for own in descriptions.section(docstring, "Args")}
        parts = [">>>", *["Returns:"] * (declared.return_annotation not in (None, "None"))]
        missing[name] = [own for own in declared.parameters if own not in {*found, "self", "cls"}]
        missing[name] += [part for part in parts if part not in docstring]
    assert {name: parts for name, parts in missing.items() if parts} == {}


def test_no_property_is_described_with_a_colon():
    """Sphinx would take all before it for the type."""
    kinds = filter(inspect.isclass, interface.exported().values())
    members = (getattr(kind, name) for kind in kinds for name in interface.members(kind))
    summaries = [own.__doc__.splitlines()[0] for own in members if not callable(own)]
    assert summaries
    assert [summary for summary in summaries if ":" in summary] == []


def test_the_site_can_set_every_formula():
    prose = (pages.FENCE.sub("", page.read_text()) for page in PAGES.values())
    formulas = re.findall(r"\$\$?([^$]+)\$\$?", re.sub(r"`[^`]*`", "", "".join(prose)))
    assert formulas
    assert all(tex2mathml(formula).startswith("<math") for formula in formulas)


def test_every_page_is_in_the_navigation():
    listed = pages.navigation(PAGES["README.md"].read_text()).values()
    assert {"README.md", *(page for section in listed for page in section)} == PAGES.keys()


def test_every_stored_format_is_described():
    writing = r'storage\.(?:write_json|write_arrays|write_table)\([^,]*,\s*"(\w+)"'
    source = "".join(path.read_text() for path in (ROOT / "boltzdyn").rglob("*.py"))
    written = {*re.findall(writing, source), *storage.VERSIONS}
    assert written <= descriptions.section(storage.stamp.__doc__, "Formats").keys()


def test_a_models_options_are_printed_with_its_own_defaults(typed):
    listed = json.loads(typed("boltzdyn models latent-frbm --json").out)
    (epochs,) = (option for option in listed if option["name"] == "epochs")
    assert epochs["default"] == registry.find_model("latent-frbm").rule_defaults["epochs"]
    assert "The step size" in typed("boltzdyn models rbm --rule tempering").out
    assert "Its rules are" in typed("boltzdyn models rbm --rule smccd", status=2).err


def test_the_table_of_models_is_the_registrys():
    assert family.table() in (ROOT / "docs" / "models.md").read_text(), "Run `make models`."
    assert family.places().keys() == family.PROFILES.keys()


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for link in pages.links(complete(PAGES[name])):
        file, _, anchor = link.partition("#")
        target = (PAGES[name].parent / file).resolve() if file else PAGES[name]
        assert target.is_file(), link
        assert not anchor or anchor in pages.anchors(complete(target)), link


@pytest.mark.parametrize("name", PAGES)
def test_numbers_are_the_published_ones(name):
    """CONTRIBUTING.md says how to mark a number."""
    assert [*measured.disagreements(PAGES[name].read_text(), name in MEASURED)] == []


@pytest.mark.parametrize(
    ("text", "agrees"),
    [
        ("At t_N = 5 it has 391 and 0.34.", True),
        ("It has 390.9 and 0.3 at `rate=0.5`.", True),
        ("Beside 391 % intervals it has 390.9 and 0.34.", True),
        ("It has 392 and 0.34.", False),
        ("It has 391 and 0.36.", False),
        ("It has 391 and −0.34.", False),
        ("It has 391 and 0.", False),
        ("It has 0.34 and 391.", False),
        ("It has 391 and 0.34, and another 0.59.", False),
    ],
)
def test_a_wrong_number_is_found(text, agrees):
    quoted = (f"paper/table{n}.csv reading=literal t_N=5: paper, g = 5\n" for n in (1, 2))
    marked = f"{text}\n<!-- published {''.join(quoted)} -->"
    assert any(measured.disagreements(marked)) != agrees


def test_a_page_of_results_may_leave_no_number_unmarked():
    assert [*measured.disagreements("It has 0.34.", complete=True)] == ["No mark lists 0.34."]


def test_the_published_model_is_a_recorded_runs_and_beats_the_paper(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = run_python("docs/results.md")
    folder, data = Path(names["folder"]), names["data"]
    lineage = read_lineage(Path("results/published/environments") / LINEAGE)
    recorded = [own.outputs.get("model.npz") for own in lineage.values()]
    assert file_hash(folder / "latent-frbm.npz") in recorded
    for found, truth, most in (("frames", data.states, 391), ("torques", data.actions, 0.34)):
        assert np.nanmean(((np.array(names[found]) - truth) ** 2).sum(axis=2)) < most
