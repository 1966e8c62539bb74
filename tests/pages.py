"""A report as its reader gets it without running a script."""

import base64
import importlib.util
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from asset.report.figures import Figures
from asset.report.page import render

needs_libraries = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ["jinja2", "matplotlib", "plotly"])),
    reason="the report needs the plot extra",
)


def without_figures(result):
    """A page's source. To draw the figures would take longer than all the rest."""
    return render(result, Figures([], {}, []))


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text, self.addresses, self.figures = [], "", [], {}
        self.feed(source)
        self.words = re.findall(r"\w+", self.text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, attributes := dict(attrs)))
        self.addresses += [attributes[name] for name in ("src", "href") if name in attributes]
        if tag == "img":
            content = base64.b64decode(attributes["src"].removeprefix("data:image/svg+xml;base64,"))
            self.figures[attributes["alt"]] = ElementTree.fromstring(content)

    def handle_data(self, data):
        if self.tags and self.tags[-1][0] not in ("script", "style"):
            self.text += f"{data} "
