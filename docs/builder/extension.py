"""What Sphinx lacks for this manual: its navigation, its reference, and offline mathematics."""

from pathlib import Path

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.writers.html5 import HTML5Translator

from docs.builder import pages, reference


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (_mathematics, None), (_mathematics, None))
    app.connect("source-read", _complete)
    app.connect("doctree-read", _hide_implementations)
    app.connect("env-updated", _adopt_tables)
    app.connect("build-finished", _write_entrance)


def _mathematics(writer: HTML5Translator, node: nodes.Element) -> None:
    """As MathML, which a browser sets without a script."""
    writer.body.append(tex2mathml(node.astext(), as_block=isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def _complete(app: Sphinx, name: str, source: list[str]) -> None:
    if name == app.config.root_doc:
        for section, listed in pages.navigation(source[0]).items():
            lines = "```{toctree}", ":hidden:", f":caption: {section}", "", *listed, "```"
            source[0] += "\n" + "\n".join(lines) + "\n"
    elif name.startswith("results/"):
        source[0] = f"# {Path(name).parent.name}: {Path(name).name}\n\n{source[0]}"
    else:
        source[0] = reference.filled(source[0])


def _hide_implementations(_: Sphinx, tree: nodes.document) -> None:
    """Show a call as `model.predict`, since users never meet the class that implements it."""
    for described in tree.findall(addnodes.desc):
        if described.get("no-index") and described["objtype"] == "method":
            for prefix in described[0].findall(addnodes.desc_addname):
                prefix[:] = [nodes.Text("model.")]


def _adopt_tables(_: Sphinx, environment: BuildEnvironment) -> None:
    """Published tables are reached by links. Any other page must be in the navigation."""
    for name in environment.found_docs:
        if name.startswith("results/"):
            environment.metadata[name] |= {"orphan": True, "no-search": True}


def _write_entrance(app: Sphinx, _: Exception | None) -> None:
    page = f'<meta http-equiv="refresh" content="0; url={app.config.root_doc}.html">\n'
    Path(app.outdir, "index.html").write_text(page)
