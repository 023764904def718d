"""What a page is made of. Every string is plain text, which the templates escape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_note: bool = False


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Status:
    tone: Literal["good", "warn", "bad"]
    verdict: str
    text: str = ""
    items: Sequence[str] = ()


@dataclass(frozen=True)
class Cards:
    cards: Sequence[tuple[str, str, str, str]]
    """Each is a label, a number, how sure it is, and the expression that was asked."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    """This many columns are text; the others are numbers."""


@dataclass(frozen=True)
class Equations:
    lines: Sequence[tuple[str, str, str]]
    """LaTeX for the left side, the relation and the right side."""


@dataclass(frozen=True)
class Copyable:
    text: str
    is_code: bool = False


@dataclass(frozen=True)
class Folded:
    summary: str
    blocks: Sequence["Block"]


type Block = Heading | Paragraph | Bullets | Status | Cards | Table | Equations | Copyable | Folded
