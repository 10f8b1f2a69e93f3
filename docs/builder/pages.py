"""The manual's Markdown files, as the site and the tests read them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^```([\w{}-]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def pages() -> list[Path]:
    return sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])


def links(text: str) -> list[str]:
    """The targets of links and pictures within the repository."""
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCE.sub("", text))


def anchors(text: str) -> set[str]:
    """Those of the headings, as GitHub and MyST make them."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def navigation(readme: str) -> dict[str, list[str]]:
    """The site's sections and their pages: the rows of the README's last table."""
    rows = re.findall(r"^\| (\w.*?) \|(.*)", readme.partition("\n## Manual\n")[2], re.MULTILINE)
    return {section: links(cells) for section, cells in rows if links(cells)}
