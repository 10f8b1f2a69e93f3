"""`snakemake --report`, and its first page."""

import base64
import csv
import html
import re
import sys

import pandas as pd
import pytest
from docutils.core import publish_parts

from boltzdyn import registry
from boltzdyn.provenance.records import records_in
from boltzdyn.provenance.verify import describe_commit
from boltzdyn.studies.overview import describe
from small_studies import plan_of, run_study, write_log

STUDY = r"""
title: "</script><b>*Tanks*</b> {{ 1 + 1 }} link_\n\n.. include:: tank.csv\u2028|end|"
datasets:
  tank_: { source: files, paths: ../ada/tank.csv, states: level, actions: valve }
runs: [{ model: arx, history: [1, 2] }]
exhibits: [leaderboard]
"""


def test_the_report_is_one_page_with_all_that_it_shows(checkout):
    said = checkout.snakemake("--report", "report.html")
    assert "Missing metadata" not in said  # the run times come from it
    page = (checkout.root / "report.html").read_text()
    results = checkout.root / "results/tiny"

    assert "<h1>Every stage, at a size for tests</h1>" in page
    assert "Rendered frames of Pendulum-v1: 6 training" in page
    assert "Models fitted: 3. Diverged: 1." in page
    assert sys.executable not in page
    assert registry.find(registry.ExhibitEntry, "figure2").caption in page
    assert base64.b64encode((results / "figure2.png").read_bytes()).decode() in page
    cell = pd.read_csv(results / "table1.csv", dtype=str)["g = 1"][0]
    assert f"<td>{cell}</td>" in page
    assert not re.search(r"""<(script|link|img)[^>]* (src|href)=["']?(https?:)?//""", page)


def page_of(study, folder):
    """Any complaint of docutils is an error."""
    text = describe(study, folder)
    return publish_parts(text, writer="html", settings_overrides={"halt_level": 1})["body"]


@pytest.fixture(scope="module")
def tanks(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    write_log(root / "ada/tank.csv", 0)
    (root / "project").mkdir()
    (root / "project/tanks.yaml").write_text(STUDY)
    run_study(root / "project/tanks.yaml", root / "results")
    return plan_of(root / "project/tanks.yaml").study, root / "results/tanks"


def test_the_first_page_describes_its_own_study(tanks):
    study, folder = tanks
    page = page_of(study, folder)
    assert describe_commit(records_in(folder)[0]) in page
    assert "Read from tank.csv. States: level." in page
    assert "<td>arx</td>" in page
    assert "<td>1, 2</td>" in page
    assert not re.search(r"frames|\bada\b|has changed", page)
    with (folder / "leaderboard.csv").open() as file:
        _, *rows = csv.reader(file)
    assert all(f">{html.escape(cell, False)}</td>" in page for row in rows for cell in row[:-1])


def test_a_users_text_stays_text(tanks):
    study, folder = tanks
    page = page_of(study, folder)
    (title,) = re.findall(r"<h1>([^<>]*)</h1>", page)
    assert html.unescape(title).split() == study["title"].split()
    assert page_of(study | {"title": "&" * 20_000}, folder).count("&amp;") == 20_000


def test_it_says_when_the_results_are_not_the_studys(tanks, tmp_path):
    study, folder = tanks
    assert "has no results yet" in page_of(study, tmp_path / "absent")
    assert "has changed" in page_of(study | {"runs": study["runs"] * 2}, folder)
    other_data = {"tank_": study["datasets"]["tank_"] | {"hashes": ["0" * 64]}}
    assert "has changed" in page_of(study | {"datasets": other_data}, folder)
