"""What a page is made of. Every string is plain text, which the templates escape."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from bayesmodels.language.syntax import Statement
from bayesmodels.plots.canvas import Drawing
from bayesmodels.records import frozen

MOST_NUMBER_COLUMNS = 5


@frozen()
class Heading:
    text: str


@frozen()
class Paragraph:
    text: str
    is_note: bool = False


@frozen()
class Bullets:
    items: Sequence[str]


@frozen()
class Status:
    tone: Literal["good", "warn", "bad"]
    verdict: str
    text: str = ""
    items: Sequence[str] = ()


@frozen()
class Cards:
    cards: Sequence[tuple[str, str, str, str]]
    """Each is a label, a number, how sure it is, and the expression that was asked."""


@frozen()
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    """This many columns are text; the others are numbers."""

    @property
    def parts(self) -> list["Table"]:
        """Itself or, if it is too wide for paper, several that repeat its text and share out its numbers."""
        numbers = len(self.header) - self.left
        count = max(math.ceil(numbers / MOST_NUMBER_COLUMNS), 1)
        edges = [self.left + math.ceil(numbers * n / count) for n in range(count + 1)]
        parts = []
        for start, stop in pairwise(edges):
            header, *rows = ([*row[: self.left], *row[start:stop]] for row in (self.header, *self.rows))
            parts.append(Table(header, rows, self.left))
        return parts


@frozen()
class Equations:
    statements: Sequence[Statement]


@frozen(eq=False)
class Panel:
    name: str
    """For its file."""
    alt: str
    draw: Drawing
    dates: tuple[bool, bool] = (False, False)
    """Whether the x and the y axis hold dates."""


@frozen()
class Figure:
    """Panels are separate pictures, so that they wrap on a phone and go into a paper one by one."""

    panels: Sequence[Panel]
    caption: str


@frozen()
class Copyable:
    text: str
    is_code: bool = False


@frozen()
class Folded:
    summary: str
    blocks: Sequence["Block"]


type Block = Heading | Paragraph | Bullets | Status | Cards | Table | Equations | Figure | Copyable | Folded


def figures_in(blocks: Sequence[Block]) -> Iterator[Figure]:
    for block in blocks:
        if isinstance(block, Figure):
            yield block
        elif isinstance(block, Folded):
            yield from figures_in(block.blocks)
