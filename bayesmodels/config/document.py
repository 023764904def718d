"""Reads YAML into a tree of located text. Values are typed later, by the key that they belong to."""

import re
from collections.abc import Iterable, Iterator, KeysView, Mapping, ValuesView
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events

from bayesmodels.errors import InputError, Source, Where
from bayesmodels.records import frozen
from bayesmodels.system.imports import put_off

with put_off("soupsieve", "chardet"):
    from bs4 import UnicodeDammit

MAX_BYTES = 250_000
MAX_DEPTH = 10
MAX_VALUES = 100_000
_PROSE_KEYS = ("title", "description", "label", "unit")
_NUMBER_SIGN = r" #(?:\d|/| of\b)"
"""As in `Plot #3`, `#/ha` and `Mean # of eggs`, all of which are comments to YAML."""
_ONE_NUMBER = re.compile(r"-?\d+,\d+|-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?|-?[1-9]\d{0,2}(\.\d{3})+,\d+")
_ROUND_THOUSANDS = re.compile(r"-?[1-9]\d?,0\d\d\b")


@dataclass
class Items:
    where: Where
    values: list["Value"] = field(default_factory=list)


@dataclass
class Entries:
    where: Where
    pairs: list[tuple[Source, "Value"]] = field(default_factory=list)


@frozen(kw_only=True)
class Frame(Source):
    """A DataFrame that stands where a file's name would. Its text is what messages call it."""

    frame: Any = field(compare=False)


type Value = Source | Items | Entries


def read_bytes(path: Path, limit: int, advice: str) -> bytes:
    try:
        if path.stat().st_size <= limit:
            return path.read_bytes()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"cannot read this file: {reason}.", "Check its name and folder.", Where(str(path))) from None
    raise InputError(f"this file is larger than the limit of {limit:,} bytes.", advice, Where(str(path)))


def decode(content: bytes) -> str:
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_document(path: Path) -> Value:
    content = read_bytes(path, MAX_BYTES, "Move inline data to a CSV file.")
    return parse_document(decode(content), str(path))


def parse_document(text: str, file: str) -> Value:
    # YAML forbids tabs in indentation, and takes no-break spaces for letters.
    lines = re.split(r"\r\n|[\r\n\x85\u2028\u2029]", text.replace("\xa0", " "))
    step = min((len(indent[0]) for line in lines if (indent := re.match(r"  +(?=[^\s#])", line))), default=2)
    lines = [re.sub(r"^[ \t]+", lambda indent: indent[0].expandtabs(step), line).replace("\t", " ") for line in lines]
    # A comment at the left edge would end a block such as `model: |`.
    lines = ["" if line.startswith("#") else line.rstrip() for line in lines]
    try:
        return _Composer(file, lines).compose()
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        where = _place(file, lines, mark) if mark else Where(file)
        reason = getattr(error, "problem", None) or str(error).split("\n")[0]
        previous = lines[where.line - 2] if where.line and where.line > 1 else ""
        raise InputError(f"this is not valid YAML: {reason}.", _yaml_advice(where.text, previous), where) from None


def _place(file: str, lines: list[str], mark: Any) -> Where:
    line = min(mark.line, len(lines) - 1)
    return Where(file, line + 1, lines[line], mark.column)


def _yaml_advice(line: str, previous: str) -> str:
    if cut := re.search(rf"\S{_NUMBER_SIGN}.*[:}}]", f"{previous}\n{line}"):
        return f"In `{cut[0][2:]}`, the `#` starts a comment. Put the text in quotes."
    if re.search(r'"[^"]*\\', line):
        return "Between double quotes, a backslash starts an escape. Use single quotes, or / in a path."
    if line.startswith("```"):
        return "Remove the lines of backticks around the text."
    if re.search(r"[\[,] *,", line):
        return "Write NA for a missing value."
    if re.search(r"[\[{].*\[", line):
        return "Square brackets cannot stand inside [...] or {...}: use quotes, or write one entry a line."
    if re.search(r"(: |^\s*)[`>*&!@%\[\"']", line) or line.count(": ") > 1:
        return "Put the whole value in quotes. So too a label that holds a colon."
    return "Check the indentation, and that a space follows each key's colon. Statements go under `model: |`."


class _Composer:
    """Builds the tree from the parser's events, so that depth and aliases are bounded before they cost anything."""

    def __init__(self, file: str, lines: list[str]) -> None:
        self.file, self.lines, self.count = file, lines, 0
        self.events: Iterator[Any] = iter(YAML(typ="safe", pure=True).parse("\n".join(lines) + "\n"))
        self.anchors: dict[str, tuple[Value, int]] = {}

    def compose(self) -> Value:
        documents = [self.value(event, 0) for event in self.events if isinstance(event, events.NodeEvent)]
        documents = [document for document in documents if not (isinstance(document, Source) and not document.text)]
        if len(documents) > 1:
            raise InputError("a second document starts here.", "One file is one analysis.", documents[1].where)
        return documents[0] if documents else Entries(Where(self.file))

    def value(self, event: Any, depth: int, is_key: bool = False) -> Value:
        where, before = _place(self.file, self.lines, event.start_mark), self.count
        if depth > MAX_DEPTH:
            raise InputError(f"this is nested more than {MAX_DEPTH} deep.", "No key needs that.", where)
        result: Value
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise InputError(
                    f"the alias *{event.anchor} has no finished anchor.", "Put the value in quotes.", where
                )
            result, size = self.anchors[event.anchor]
            self.count += size
        elif event.tag is not None:
            raise InputError("a value that starts with `!` is a YAML tag.", "Put the value in quotes.", where)
        elif isinstance(event, events.ScalarEvent):
            result = self.scalar(event, where, is_key)
            self.count += 1 + len(result.text) // 10
        else:
            children: list[Value] = []
            while not isinstance(child := next(self.events), events.CollectionEndEvent):
                is_at_key = isinstance(event, events.MappingStartEvent) and len(children) % 2 == 0
                children.append(self.value(child, depth + 1, is_at_key))
            self.count += 1
            if isinstance(event, events.SequenceStartEvent):
                result = Items(where, _rejoined(children) if event.flow_style else children)
                _check_commas(result.values)
            else:
                result = Entries(where, _pairs(children, event.flow_style))
        if self.count > MAX_VALUES:
            what = f"with its aliases, the file holds more than the limit of {MAX_VALUES:,} values."
            raise InputError(what, "Move data to a CSV file, and use fewer aliases.", where)
        if event.anchor and not isinstance(event, events.AliasEvent):
            self.anchors[event.anchor] = result, self.count - before
        return result

    def scalar(self, event: Any, where: Where, is_key: bool) -> Source:
        first, last = event.start_mark.line, event.end_mark.line
        if event.style in ("|", ">"):
            # Folding would run the statements together, so the lines are taken as they were typed.
            lines = [line.strip() for line in self.lines[first + 1 : last]] if event.value else []
            return Source("\n".join(lines).rstrip(), Where(self.file, first + 2, lines[0] if lines else ""))
        if event.style:
            return Source(event.value, replace(where, column=where.column + 1))
        if last > first and event.value:
            middle = [line.strip() for line in self.lines[first + 1 : last]]
            end = self.lines[last][: event.end_mark.column].strip()
            return Source("\n".join([where.text[where.column :], *middle, end]), where)
        is_blank = event.value in ("~", "null") and not is_key  # a hypothesis may well be called `null`
        return Source("" if is_blank else event.value, where)


def _is_open(value: Value) -> bool:
    return isinstance(value, Source) and value.text.count("(") > value.text.count(")")


def _rejoined(values: list[Value]) -> list[Value]:
    """YAML splits `[Normal(0, 1), Normal(0, 5)]` at every comma."""
    joined: list[Value] = []
    for value in values:
        if joined and isinstance(last := joined[-1], Source) and _is_open(last) and isinstance(value, Source):
            joined[-1] = replace(last, text=f"{last.text}, {value.text}") if len(last.text) < 1000 else value
        else:
            joined.append(value)
    return joined


def _check_commas(values: list[Value]) -> None:
    """`[1,200, 3,400]` and `[1,5, 2,5]` are two numbers to their writer, and four to YAML."""
    runs: list[Source] = []  # of values with no space after their commas
    is_spaced = False
    for value in values:
        if not isinstance(value, Source):
            return
        on_same_line = bool(runs) and runs[-1].where.line == value.where.line
        if (
            on_same_line
            and value.where.column == runs[-1].where.column + len(runs[-1].text) + 1
            and len(runs[-1].text) < 1000
        ):
            runs[-1] = replace(runs[-1], text=f"{runs[-1].text},{value.text}")
        else:
            is_spaced |= on_same_line
            runs.append(value)
    for run in runs:
        if (is_spaced and _ONE_NUMBER.fullmatch(run.text)) or _ROUND_THOUSANDS.match(run.text):
            fix = "Write numbers as 1200 or 1.5, with a space after each comma between them."
            raise InputError(f"`{run.text}` could be one number or several.", fix, run.locate())


def _pairs(children: list[Value], flow_style: bool) -> list[tuple[Source, Value]]:
    pairs: list[tuple[Source, Value]] = []
    for key, value in zip(children[::2], children[1::2]):
        if not isinstance(key, Source):
            raise InputError("a key must be plain text.", "Put it in quotes.", key.where)
        last_key, last = pairs[-1] if pairs and flow_style else (key, None)
        if isinstance(last, Source) and _is_open(last) and len(last.text) < 1000:  # {b: Normal(0, 1)}
            pairs[-1] = last_key, replace(last, text=f"{last.text}, {key.text}")
        elif isinstance(last, Source) and not last.text and len(last_key.text) < 1000:  # {a, b: Flat()}
            pairs[-1] = replace(last_key, text=f"{last_key.text}, {key.text}"), value
        else:
            pairs.append((key, _with_number_sign(key, value) if key.text in _PROSE_KEYS else value))
    return pairs


def _with_number_sign(key: Source, value: Value) -> Value:
    if isinstance(value, Source):
        line = rf"{key.text}: *?({re.escape(value.text)}{_NUMBER_SIGN}.*?)(?= +#\D|$)"
        if whole := re.match(line, key.where.text[key.where.column :]):
            return replace(value, text=whole[1].strip())
    return value


def from_plain(value: Any, origin: str, depth: int = 0) -> Value:
    """The same tree, from Python's dicts, lists and scalars."""
    if depth > MAX_DEPTH:
        raise InputError(f"this is nested more than {MAX_DEPTH} deep.", "No key needs that.", Where(origin))
    if isinstance(value, Frame):
        return value
    if isinstance(value, Mapping):
        pairs = [(Source.typed(str(key), origin), from_plain(item, origin, depth + 1)) for key, item in value.items()]
        return Entries(Where(origin), pairs)
    if (dtype := str(getattr(value, "dtype", ""))).endswith("64[ns]"):  # NumPy would list such times as integers
        value = value.astype(dtype.replace("[ns]", "[us]"))
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range | KeysView | ValuesView | Iterator):
        return Items(Where(origin), [from_plain(item, origin, depth + 1) for item in value])
    if isinstance(value, Iterable) and not isinstance(value, str):
        fix = "Give a list. A DataFrame may stand only for a file, under `data` or `tables`."
        raise InputError(f"a {type(value).__name__} cannot be a value here.", fix, Where(origin))
    return Source.typed("" if value is None else str(value), origin)


def to_plain(value: Value) -> Any:
    if isinstance(value, Entries):
        return {key.text: to_plain(item) for key, item in value.pairs}
    return [to_plain(item) for item in value.values] if isinstance(value, Items) else value.text
