"""The command `report`, and the analysis behind it."""

import base64
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from numpy.testing import assert_allclose
from scipy import linalg, signal

import boltzdyn as bd
from boltzdyn.figures import examination
from boltzdyn.identification import analysis, residuals

LEVEL, PUMP = "<script>$\\frac$ 水 [m]", "<b>pump</b>"


def log(seed, rows=240):
    """A gain of 2 and a time constant of 4.75 s, three steps of 0.5 s after the pump."""
    random = np.random.default_rng(seed)
    pump = random.uniform(0, 1, rows // 4).repeat(4)
    pushes = 0.2 * np.r_[0, 0, 0, pump[:-3]] + 0.002 * random.normal(size=rows)
    level = signal.lfilter([1], [1, -0.9], pushes)
    return pd.DataFrame({"time [s]": 0.5 * np.arange(rows), LEVEL: level, PUMP: pump})


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log(0).to_csv("old.csv", index=False)
    new = log(1)
    new.loc[100, LEVEL] = -9999
    new.to_csv("new.csv", index=False)
    bd.create("arx", history=3, input_delay=3).fit(bd.read("old.csv", LEVEL, PUMP)).save("m.npz")


@pytest.fixture
def without_pictures(monkeypatch):
    for name in dir(examination):
        if name.startswith("draw_"):
            monkeypatch.setattr(examination, name, lambda *given: "")


def test_a_page_stands_alone_keeps_names_as_text_and_has_the_plants_numbers(files, typed):
    said = json.loads(typed("report m.npz new.csv --out page.html --json").out)
    (path,), (mode,) = said["linear"]["paths"], said["linear"]["modes"]
    assert_allclose([path["gain"], path["arx_gain"], mode["time_constant"]], [2, 2, 4.75], 0.03)
    assert path["delay"] == 1.5
    assert all(row["fit"] > 0.9 for table in said["fit"] for row in table["scores"])
    page = BeautifulSoup(Path("page.html").read_text(), "html.parser")
    assert not page.select("script, link, a, td b")
    assert LEVEL in page.select("td")[0].text
    assert "line 102" in page.select_one(".warnings").text
    images = page.select("img")
    assert len(images) == 5
    drawn = [
        base64.b64decode(own["src"].removeprefix("data:image/svg+xml;base64,")) for own in images
    ]
    for svg in drawn[:2]:
        texts = " ".join(" ".join(ElementTree.fromstring(svg).itertext()).split())
        assert all(text in texts for text in ("time [s]", "$\\frac$", "水", PUMP))


@pytest.mark.parametrize(
    ("given", "model", "arx", "tables"),
    [
        ("old.csv", "on all these rows", "all these rows too", 1),
        ("new.csv", "on other data", "first three quarters", 2),
        ("new.csv --training old.csv", "all rows of old.csv", "all rows of old.csv", 1),
        ("new.csv --training new.csv", "on other data", "all rows of new.csv", 1),
    ],
)
def test_it_says_which_rows_each_model_learned(
    files, without_pictures, typed, given, model, arx, tables
):
    said = json.loads(typed(f"report m.npz {given} --json").out)
    assert model in said["model_fitted_on"]
    assert arx in said["arx_fitted_on"]
    assert len(said["fit"]) == tables
    is_flattering = given in ("old.csv", "new.csv --training new.csv")
    assert any("held out" in warning for warning in said["warnings"]) == is_flattering


def test_it_replaces_only_a_report_and_needs_no_actions(files, without_pictures, typed):
    bd.create("var").fit(bd.read("old.csv", LEVEL)).save("free.npz")
    for _ in range(2):
        said = json.loads(typed("report free.npz new.csv --json").out)
    assert said["linear"]["modes"]
    assert not said["linear"]["paths"]
    Path("report.html").write_text("<p>Mine</p>")
    assert "--force" in typed("report free.npz new.csv", 2).err


@pytest.fixture(scope="module")
def schema():
    return (
        bd.create("arx")
        .fit(bd.Trajectories(*np.random.default_rng(0).normal(size=(2, 200))))
        .schema
    )


def committee(poles, delay):
    """The mean of three nearly equal members, each with a pole and a zero that cancel."""
    members = [
        signal.tf2ss(np.poly([-0.7]), np.r_[np.poly([*np.multiply(poles, own), -0.7]), [0] * delay])
        for own in (0.9999, 1, 1.0001)
    ]
    a, b, c, d = zip(*members, strict=True)
    matrices = linalg.block_diag(*a), np.vstack(b), np.hstack(c) / 3, d[0]
    return bd.Linearisation(*matrices, 2.0, np.zeros(1), np.zeros(1), True)


@pytest.mark.parametrize("poles", [[0.9], [0.97, 0.6], [0.8 + 0.4j, 0.8 - 0.4j], [1, 0.7], [1.1]])
def test_the_dominant_poles_of_a_committee_are_its_members(poles, schema):
    found = analysis.dominant_modes(committee(poles, 12), schema)
    expected = [pole for pole in poles if np.imag(pole) >= 0]
    assert_allclose([complex(own.real, own.imaginary) for own in found], expected, atol=0.01)


def test_a_lags_times_and_frequency_response_are_the_textbooks(schema):
    system, angles = committee([0.9], 40), np.geomspace(0.01, 3, 9)
    ((path,),) = analysis.paths(system, schema)
    assert_allclose(list(vars(path).values()), [10, 82, 100, 138, 0, np.nan], atol=1e-3)
    sizes, phases = analysis.frequency_response(system, angles)
    truth = 1 / (np.exp(1j * angles) - 0.9)
    assert_allclose(sizes.ravel(), abs(truth), 1e-3)
    assert_allclose(phases.ravel(), np.degrees(np.angle(truth) - 40 * angles), 1e-3)
    ((unstable,),) = analysis.paths(committee([1.1], 0), schema)
    assert_allclose([unstable.gain, unstable.delay, unstable.settling], [-10, 2, np.nan], 1e-3)
    assert_allclose(analysis.paths(committee([1, 0.5], 0), schema)[0][0].ramp, 1, 0.01)


def test_residual_tests_keep_their_level_and_find_what_is_left():
    random, found = np.random.default_rng(0), []
    for _ in range(100):
        white, action = random.normal(size=400), random.normal(size=80).repeat(5)
        coloured, late = signal.lfilter([1], [1, -0.7], white), white + 0.5 * np.roll(action, 3)
        tests = [residuals.whiteness([own]) for own in (white, coloured)]
        tests += [residuals.independence([own], [action], 1) for own in (coloured, late)]
        found.append([test.p_value < residuals.LEVEL for test in tests])
    assert_allclose(np.mean(found, axis=0), [0, 1, 0, 1], atol=0.06)


def test_the_manuals_examples_find_the_gain_the_plan_and_the_drift():
    names, text = {}, (Path(__file__).parents[1] / "docs" / "examining.md").read_text()
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(example, names)
    assert_allclose([names["gain"][0, 0], *names["linear"].actions], [2, 0.6], 0.02)
    assert names["best"].fun < 1e-6
    assert names["alarms"].raised[0][800:].all()
