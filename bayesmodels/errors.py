"""The one error type: where the mistake is, what it is, and how to fix it."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from bayesmodels.records import frozen

DONE, CRASHED, BAD_INPUT, UNTRUSTWORTHY, INTERRUPTED = 0, 1, 2, 3, 130
"""Exit statuses."""
SHOWN_WIDTH = 160
SHOWN_PROBLEMS = 30


@frozen()
class Where:
    """A place in a file. Lines count from 1 and columns from 0; `text` is the whole line."""

    file: str
    line: int | None = None
    text: str = ""
    column: int = 0
    width: int = 1


@frozen()
class Source:
    """A piece of the user's text that remembers where it stood."""

    text: str
    where: Where

    def locate(self, start: int = 0, end: int | None = None) -> Where:
        end = len(self.text) if end is None else end
        line_start = self.text.rfind("\n", 0, start) + 1
        if line_start == 0:
            return replace(self.where, column=self.where.column + start, width=end - start)
        line = self.where.line and self.where.line + self.text.count("\n", 0, start)
        return Where(self.where.file, line, self.text[line_start:].split("\n")[0], start - line_start, end - start)

    @staticmethod
    def typed(text: str, origin: str) -> "Source":
        """Text that comes from no file, such as a question asked in Python."""
        return Source(text, Where(origin, text=text.split("\n")[0]))


@frozen()
class Problem:
    what: str
    fix: str = ""
    where: Where | None = None

    def __str__(self) -> str:
        lines = [self.what]
        if where := self.where:
            lines = [f"{where.file}{f', line {where.line}' if where.line else ''}: {self.what}"]
            if where.text.strip():
                indent = len(where.text) - len(where.text.lstrip())
                start = max(min(indent, where.column), where.column - SHOWN_WIDTH // 2)
                shown, column = where.text[start : start + SHOWN_WIDTH], where.column - start
                lines += [f"    {shown}", f"    {' ' * column}{'^' * max(1, min(where.width, len(shown) - column))}"]
        return printable("\n".join([*lines, *(f"  {line}" for line in self.fix.splitlines())]))


class InputError(Exception):
    """Bad input, with every problem that was found in it. The command line exits with status 2."""

    def __init__(self, what: str | Iterable[Problem], fix: str = "", where: Where | None = None) -> None:
        self.problems = [Problem(what, fix, where)] if isinstance(what, str) else list(dict.fromkeys(what))
        super().__init__(self.problems)

    def __str__(self) -> str:
        more = len(self.problems) - SHOWN_PROBLEMS
        return "\n\n".join([*map(str, self.problems[:SHOWN_PROBLEMS]), *([f"... and {more} more."] * (more > 0))])

    @property
    def sentences(self) -> list[str]:
        """Each problem with its fix on one line, for a table or a list."""
        return [" ".join(f"{problem.what} {problem.fix}".split()) for problem in self.problems]

    def at(self, where: Where | None) -> "InputError":
        """The same error, with `where` for the problems that have no place yet."""
        return InputError(replace(problem, where=problem.where or where) for problem in self.problems)


class ImpossibleData(InputError):
    def __init__(self) -> None:
        super().__init__(
            "the data are impossible under this model, at every value of the unknowns that was tried.",
            "Check that the priors allow the values that the data need, and that each probability stays within 0 to 1.",
        )


class Problems:
    """Gathers errors, so that all of a file's mistakes are reported at once."""

    def __init__(self) -> None:
        self.found: list[Problem] = []

    def add(self, what: str, fix: str = "", where: Where | None = None) -> None:
        self.found.append(Problem(what, fix, where))

    @contextmanager
    def gathering(self, where: Where | None = None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.found += error.at(where).problems

    def raise_any(self) -> None:
        if self.found:
            raise InputError(sorted(self.found, key=lambda problem: (problem.where and problem.where.line) or 0))


def nearest(word: str, options: Iterable[str]) -> str | None:
    folded = {option.casefold(): option for option in options if option != word}
    matches = difflib.get_close_matches(word.casefold()[:100], folded, n=1, cutoff=0.6)
    return folded[matches[0]] if matches else None


def suggest(word: str, options: Iterable[str], kind: str = "") -> str:
    """A "did you mean", or else a list of the `kind` of thing that there is."""
    options = list(options)
    if match := nearest(word, options):
        return f"Did you mean `{match}`?"
    return f"The {kind} are: {listing(options, 20)}." if kind and options else ""


def listing(items: Iterable[object], most: int = 8) -> str:
    items = list(items)
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)
