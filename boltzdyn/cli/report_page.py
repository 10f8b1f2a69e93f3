"""A report as one HTML page, which loads nothing and runs nothing."""

import base64
import math
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

MARK = b'<meta name="generator" content="boltzdyn report">'


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return MARK in file.read(1024)


def render(facts: Mapping[str, Any], pictures: Mapping[str, str]) -> str:
    pages = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters |= {"number": _number, "percent": _percent}
    template = resources.files("boltzdyn.cli").joinpath("report.html").read_text("utf-8")
    sources = {
        name: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
        for name, svg in pictures.items()
    }
    page = pages.from_string(template).render(facts, pictures=sources)
    return page.encode(errors="replace").decode()  # a file's name may be in no encoding


def _number(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return "∞" if value > 0 else "–"
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:.6g}".replace("-", "−")


def _percent(share: float) -> str:
    return f"{_number(round(100 * share, 1))} %" if math.isfinite(share) else "–"
