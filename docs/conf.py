"""Settings of the documentation site. From the root: sphinx-build -W -c docs . build/site"""

from importlib.metadata import version as installed_version

project = "symmte and credal_exact"
release = installed_version("symmte")
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.viewcode"]

# The source is the whole checkout, so that the pages' relative links work here as in a repository.
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "notebooks/*.ipynb"]
myst_enable_extensions = ["dollarmath", "html_image"]
myst_heading_anchors = 4
nb_execution_mode = "off"  # the notebooks are stored with their outputs, and the tests run them

default_role = "code"
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_preserve_defaults = True

html_theme = "furo"
html_title = project
html_show_copyright = False
html_extra_path = ["site"]


def is_described_elsewhere(app, kind, name, member, skip, options):
    """Leave the classes that both packages export to symmte's pages."""
    is_shared = isinstance(member, type) and member.__module__.startswith("_exact_core")
    return True if is_shared and "credal_exact" in app.env.docname else None


def setup(app):
    app.connect("autodoc-skip-member", is_described_elsewhere)
