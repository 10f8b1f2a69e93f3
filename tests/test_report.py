"""`snakemake --report` on the tiny study."""

import base64
import re

import pandas as pd

from boltzdyn import registry


def test_the_report_is_one_page_with_all_that_it_shows(checkout):
    said = checkout.snakemake("--report", "report.html")
    assert "Missing metadata" not in said  # the run times come from it
    page = (checkout.root / "report.html").read_text()
    results = checkout.root / "results/tiny"

    assert registry.find(registry.ExhibitEntry, "figure2").caption in page
    assert base64.b64encode((results / "figure2.png").read_bytes()).decode() in page
    cell = pd.read_csv(results / "table1.csv", dtype=str)["g = 1"][0]
    assert f"<td>{cell}</td>" in page
    assert not re.search(r"""<(script|link|img)[^>]* (src|href)=["']?(https?:)?//""", page)
