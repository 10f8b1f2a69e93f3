"""Exhibits go into a manuscript as they are."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from boltzdyn import registry
from boltzdyn.figures import latex
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import Picture
from boltzdyn.figures.tables import Table, plain
from boltzdyn.studies.plan import drawing
from boltzdyn.studies.run import perform
from printing import compile_tables, faults

PUBLISHED = Path(__file__).parents[1] / "results" / "published"


def drawn(study, kind):
    numbers = Numbers.read(PUBLISHED / study)
    return registry.find(registry.ExhibitEntry, kind).implementation()(numbers)


@pytest.mark.parametrize(
    ("study", "kind"),
    [("paper", "denoising"), ("beyond", "calibration"), ("static", "likelihood-cost")],
)
def test_a_crowded_figure_fits_its_page(study, kind):
    assert faults(drawn(study, kind)) == []


def test_the_check_of_figures_sees_faults():
    picture = Picture((4, 1))
    picture.axes[0].set_axis_off()
    picture.axes[0].text(0.5, 0.5, "one", fontsize=6)
    picture.axes[0].text(0.5, 0.5, "two")
    assert faults(picture) == ["4.00 by 1.00 inches", "'one' in 6.0 pt", "'one' over 'two'"]


def test_a_caption_is_recorded_and_in_the_metadata_and_bytes_repeat(tmp_path):
    job = drawing("shape", "figure1", {}, "quick", "0" * 16)
    first, second = (perform(job, {}, tmp_path / own, PUBLISHED, "cpu", 1) for own in "ab")
    assert first.outputs == second.outputs
    assert list(first.outputs) == ["shape.png", "shape.pdf", "shape.caption.txt"]
    caption = (tmp_path / "a/shape.caption.txt").read_text().strip()
    assert caption.startswith("The architecture of the fRBM. ")
    assert "Study quick, test data. Shortened" in caption
    with Image.open(tmp_path / "a/shape.png") as image:
        assert (image.info["Description"], image.width) == (caption, 3.5 * 300)
    pdf = (tmp_path / "a/shape.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert b"/Title (The architecture of the fRBM)" in pdf


def test_a_png_has_a_palette_and_loses_nothing_visible(tmp_path):
    picture, lines = Picture((2, 1.5)), np.random.default_rng(0).random((8, 9))
    for line in lines:
        picture.axes[0].plot(line)
        picture.axes[0].fill_between(range(9), line - 0.1, line + 0.1, alpha=0.2)
    picture.title = "θ at 温度"
    picture.save(tmp_path / "small", "")
    picture.figure.savefig(tmp_path / "full.png", dpi=300)
    with Image.open(tmp_path / "small.png") as small, Image.open(tmp_path / "full.png") as full:
        assert (small.info["Title"], round(small.info["dpi"][0])) == (picture.title, 300)
        ours, exact = (np.asarray(own.convert("RGB"), int) for own in (small, full))
    assert abs(ours - exact).max() < 24
    assert (ours[(exact == 255).all(axis=2)] == 255).all()
    assert (tmp_path / "small.png").stat().st_size < (tmp_path / "full.png").stat().st_size / 2


@pytest.mark.parametrize(("study", "mark"), [("quick", "shortened study"), ("paper", "")])
def test_only_a_shortened_study_is_marked_in_the_picture(study, mark, tmp_path):
    picture = Picture((1, 1))
    picture.entitle("A title")
    picture.save(tmp_path / "figure", Numbers.read(PUBLISHED / study).notice)
    assert "".join(text.get_text() for text in picture.figure.texts) == mark


def large_table():
    columns = ["group", "row", *(f"measure {index}" for index in range(22))]
    rows = [
        [plain(f"group {row // 25}"), plain(row), *(plain(f"{row}.{c:02}9") for c in range(22))]
        for row in range(60)
    ]
    return Table("Large", columns, 2, rows, note="A note. " * 40)


def test_a_large_table_keeps_every_entry_and_one_label(tmp_path):
    table = large_table()
    table.save(tmp_path / "large", "")
    text = (tmp_path / "large.tex").read_text()
    assert text.count(r"\label{tab:large}") == 1
    assert text.count(r"\begin{table*}") == text.count("(continued)") + 1 >= 4
    assert {entry.text for row in table.rows for entry in row[2:]} <= set(text.split())


def test_no_float_of_a_long_table_is_higher_than_a_page(tmp_path):
    drawn("dynamics", "settings").save(tmp_path / "long", "")
    floats = (tmp_path / "long.tex").read_text().split(r"\end{tabular}")
    assert len(floats) > 10
    assert max(own.count("\\\\\n") for own in floats) <= 72  # lines of 8 pt on a journal's page


def test_latex_gets_only_letters_that_it_can_set():
    assert latex.escaped("é θ -1 a--b 温\0") == r"é $\theta$ $-$1 a-{}-b {[}U+6E29{]}{[}U+0000{]}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX, with IEEEtran")
@pytest.mark.parametrize("kind", ["IEEEtran", "article"])
def test_tables_compile_and_fit_their_pages(tmp_path, kind):
    odd = '\\x{ $ & % # _ ^ ~ [1] * < | " þ ą Ω 温 ' + "".join(map(chr, range(0xA0, 0x180)))
    tables = {
        "large": large_table(),
        "odd": Table(odd[:36], [odd[:36], "b"], rows=[[plain(odd), plain("[")]], note=odd[:36]),
        "empty": Table("Empty", ["a", "b"]),
        "table1": drawn("quick", "table1"),
        "likelihoods": drawn("diffusion", "likelihoods"),
    }
    for name, table in tables.items():
        table.save(tmp_path / name, "Study a_b.")
    assert compile_tables(tmp_path, tables, kind) == []
