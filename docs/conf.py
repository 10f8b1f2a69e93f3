"""Sphinx's settings. `make docs` builds from the repository's root, where the README is."""

project = html_title = "boltzdyn"
root_doc = "README"
include_patterns = ["*.md", "docs/**", "results/published/**"]
exclude_patterns = ["docs/builder", "**/__pycache__"]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "docs.builder.extension"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
default_role = "literal"  # docstrings mark code as Markdown does
autodoc_typehints = "none"
autodoc_member_order = "bysource"
# These keep an item `a, b: text` whole, which Napoleon would otherwise repeat or misread.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_math_renderer = "mathml"
html_static_path = ["builder/static"]
html_css_files = ["manual.css"]
html_copy_source = html_show_copyright = False
