"""Sphinx settings. The build needs no network, and its examples run."""

import asset

project = "asset"
release = version = asset.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.doctest",
    "sphinx.ext.napoleon",
    "matplotlib.sphinxext.plot_directive",
]
exclude_patterns = ["_build"]

autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False  # or "Other Parameters" would be merged with "Parameters"

plot_formats = [("png", 110)]
plot_html_show_formats = False
plot_html_show_source_link = False
plot_include_source = True

html_show_copyright = False
html_theme_options = {
    "page_width": "1100px",
    "description": "Repeated sequences in parallel spike trains",
}
