"""Labels are text. This is how they are sorted, and how one that is typed elsewhere finds its own."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from decimal import Decimal

import numpy as np

from bayesmodels.data.formats import NUMBER
from bayesmodels.data.tables import fold
from bayesmodels.records import frozen

LAST_ZEROS = re.compile(r"-?\d+[.,]\d*[1-9]0+")
_NUMBER = re.compile(NUMBER)
_PADDING = re.compile(r"^([^\d.,]*)0+(?=\d)")


@frozen()
class Labels:
    names: list[str]
    codes: np.ndarray
    """Each row's position in `names`, or -1 where it is missing."""


def number_in(label: str) -> float | None:
    return float(label.replace(",", ".")) if _NUMBER.fullmatch(label) else None


def natural_order(label: str) -> tuple[float, str, str]:
    number = number_in(label)
    return np.inf if number is None else number, fold(label), label


def spelling(label: str) -> str:
    """The same for `7`, `007` and `7.0`, but not for `1.1` and `1.10`, which may be the first plot and the tenth."""
    if re.fullmatch(r"\d(\.\d+)?e\+\d\d", label):  # R writes the ID 100000 as 1e+05
        label = f"{Decimal(label):f}"
    if not (parts := re.fullmatch(r"(-?)0*(\d+)(?:[.,]0*|[.,](\d+))?", label)):
        return fold(label)
    sign, whole, decimals = parts.groups()
    return f"{sign}{whole}.{decimals or ''}"


def padded_pairs(labels: list[str]) -> list[tuple[str, str]]:
    """Such as `007` and `7`, or `S01` and `S1`. A spreadsheet may have dropped the zeros."""
    bare = {label: _PADDING.sub(r"\1", label) for label in filter(_PADDING.match, labels)}
    known = set(labels) if bare else set()
    return [(label, short) for label, short in bare.items() if short in known]


def may_be_numbered(label: str, labels: Collection[str]) -> bool:
    """Whether the last zero of `1.10` or `3.20` could be part of a plot's number. That of the dose `0.50` is not."""
    if not (parts := re.fullmatch(r"([1-9]\d*[.,])([1-9]\d*0)", label.lstrip("0"))):
        return False
    stem, number = label.removesuffix(parts[2]), int(parts[2])
    return number == 10 or any(f"{stem}{number + step}" in labels for step in (-2, -1, 1, 2))


def value(label: str) -> str | Decimal:
    return Decimal(label.replace(",", ".")) if _NUMBER.fullmatch(label) and len(label) < 18 else fold(label)


def positions_among(
    texts: list[str], labels: Iterable[str], meaning: Callable[[str], Hashable] = spelling
) -> list[int]:
    """For each text, the position of itself, or of the only label with its meaning, or else -1."""
    exact = {label: position for position, label in enumerate(labels)}
    alike: dict[Hashable, list[int]] = defaultdict(list)
    every = {*exact, *texts}

    def meant(label: str) -> Hashable:
        is_padded = LAST_ZEROS.fullmatch(label) and not may_be_numbered(label, every)
        return meaning(label.rstrip("0") if is_padded else label)

    if len(every) > len(exact):
        for label, position in exact.items():
            alike[meant(label)].append(position)
    found = ([exact[text]] if text in exact else alike[meant(text)] for text in texts)
    return [matches[0] if len(matches) == 1 else -1 for matches in found]
