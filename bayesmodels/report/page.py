"""A page of sections, as HTML or as the files of its figures."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from bayesmodels.errors import printable
from bayesmodels.plots.canvas import picture
from bayesmodels.records import frozen
from bayesmodels.report.blocks import Block, Figure, Panel, figures_in
from bayesmodels.report.equations import mathml
from bayesmodels.system.files import file_name
from bayesmodels.system.parallel import parallel_map

LONGEST_WORD, LONGEST_NUMBER = 20, 12
SEARCHED_FROM = 30
"""A table with more rows has a box to find one by name."""
MOST_PRINTED = 300


@frozen()
class Page:
    title: str
    description: str
    sections: dict[str, list[Block]]
    """By heading. An empty one is left out."""
    links: Sequence[tuple[str, str]] = ()
    """To files beside the page: each a label and a relative address."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The tables that were worked out for it, by name, for a folder of results."""

    @property
    def paragraphs(self) -> list[str]:
        """Of the description. Only a blank line parts them, however its lines were broken in the file."""
        return [" ".join(text.split()) for text in re.split(r"\n\s*\n", self.description) if text.strip()]

    @property
    def figures(self) -> list[Figure]:
        return [figure for blocks in self.sections.values() for figure in figures_in(blocks)]

    def _pictures(self, kind: str) -> dict[Panel, bytes]:
        panels = [panel for figure in self.figures for panel in figure.panels]
        drawn = parallel_map(lambda panel: picture(panel.draw, kind, panel.dates), panels, "Drawing figures")
        return dict(zip(panels, drawn))

    def figure_files(self, kind: str) -> dict[str, bytes]:
        """By file name, which starts with the figure's number on the page."""
        pictures = self._pictures(kind)
        return {
            f"{number}-{position}-{file_name(panel.name)}.{kind}": pictures[panel]
            for number, figure in enumerate(self.figures, 1)
            for position, panel in enumerate(figure.panels, 1)
        }

    def html(self, template: str = "page.html") -> str:
        # As images, the SVGs can neither run a script nor clash with each other's ids.
        sources = {
            p: f"data:image/svg+xml;base64,{b64encode(svg).decode()}" for p, svg in self._pictures("svg").items()
        }
        return _environment().get_template(template).render(page=self, sources=sources, figures=self.figures)


@pass_context
def _prose(context: Context, text: str) -> Markup:
    """Messages put names between backticks. That of a file beside the page is a link."""
    addresses = {str(escape(label)): address for label, address in context["page"].links}

    def code(name: re.Match[str]) -> str:
        marked = f"<code>{name[1]}</code>"
        return f'<a href="{escape(addresses[name[1]])}">{marked}</a>' if name[1] in addresses else marked

    return Markup(re.sub(r"`([^`]+)`", code, str(escape(printable(text)))))


def _cell(text: str, is_number: bool, tag: str = "td") -> Markup:
    """Its class says where it may break: a number nowhere, a range at a space, and an endless word anywhere."""
    classes, shown = ["number"] if is_number else [], str(escape(text))
    if any(len(word) > LONGEST_WORD for word in text.split()):
        classes.append("endless")
    elif is_number and tag == "td" and (" to " in text or len(text) > LONGEST_NUMBER):
        classes.append("range")
        shown = re.sub(r"\(.* to .*\)$", r"<span>\g<0></span>", shown)
    attributes = ' scope="col"' if tag == "th" else ""
    if classes:
        attributes += f' class="{" ".join(classes)}"'
    return Markup(f"<{tag}{attributes}>{shown}</{tag}>")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("bayesmodels.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "cell": _cell, "mathml": mathml, "kind": lambda own: type(own).__name__}
    environment.globals |= {"SEARCHED_FROM": SEARCHED_FROM, "MOST_PRINTED": MOST_PRINTED}
    return environment
