"""A study's front page: each analysis with its headline answer and whether it was computed well and fits."""

from collections import Counter
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader

from bayesmodels.records import frozen


@frozen()
class Entry:
    name: str
    title: str
    state: str
    message: str
    tone: str
    """`good`, `warn` or `bad`, as in the style sheet."""
    record: dict[str, Any]
    """Its `fit.json`. Empty if there is none, or if it is of an earlier config."""
    has_report: bool
    has_log: bool
    fits: bool | None = None
    """Whether the model's checks found no misfit. None if there are none."""
    answer: str = ""
    """To its first question."""

    def link(self, file: str) -> str:
        return f"{quote(self.name, safe='')}/{file}"

    @property
    def verdict(self) -> tuple[str, str]:
        """Whether the model fits, and the tone. Only a computation that passed can show that it does."""
        if self.fits is False:
            return "Misses something", "warn"
        if self.fits and (self.record.get("trustworthy") or self.record.get("by")):
            return "No misfit found", "good"
        return "Not judged", ""

    @property
    def headline(self) -> tuple[str, str]:
        """The first question and its answer."""
        if by := self.record.get("by"):
            return f"One model for each {by}", f"{len(self.record['levels']):,} fitted"
        label = next(iter(self.record.get("questions", {})), "")
        return label, self.answer if label else ""


def render_index(entries: list[Entry]) -> str:
    templates = Environment(loader=PackageLoader("bayesmodels.report"), autoescape=True, trim_blocks=True)
    return templates.get_template("index.html").render(entries=entries, counts=Counter(e.state for e in entries))
