"""Reads what a config says of its data: files, frames or typed columns, and a column's levels and codes."""

import re
from collections.abc import Mapping
from typing import Any

from bayesmodels.config.document import Entries, Frame, Items, Value
from bayesmodels.config.fields import SOURCE, TEXT, each, labelled
from bayesmodels.errors import InputError, Source, Where
from bayesmodels.language.tokens import normal_name

_SEVERAL_NUMBERS = re.compile(r"-?\d+(\.\d+)?((\s+|;\s*|,(?=-))-?\d+(\.\d+)?)+")
_SHORTHAND = re.compile(r"[01] ?: ?\d+|\d+ ?(\.{2,3}|to) ?\d+|(c|rep|seq|range)\(.*|\.{3}|…")
"""For a list of values, as R or a textbook has it."""
_NUMBER_AFTER_SIGN = re.compile(r" #\d+")


def read_data(value: Value) -> list[Source] | dict[str, list[str]]:
    if not isinstance(value, Entries):
        return [source for source in each(SOURCE).read(value) if source.text]
    columns = labelled(each(TEXT)).read(value)
    for key, item in value.pairs:
        # `y: 3,5` would pass for a decimal comma, and `{y: 3, 5}` for a second column with no value.
        if isinstance(item, Source) and (not item.text or re.search(r"\d[, ]+-?\d", item.text)):
            fix = "A column's values go in square brackets, as in `y: [3, 5]`. Decimals are written with a point."
            raise InputError(f"`{key.text}` is not one value or a list.", fix, key.locate())
        unquoted = list(filter(_is_unquoted, each(SOURCE).read(item)))
        _check_parted(unquoted)
        is_one = len(each(SOURCE).read(item)) == 1  # among several, `1:30` is a time, and `1 to 5` a class
        _check_written_out([own for own in unquoted if is_one or not own.text[:1].isdigit()])
        _check_number_signs(unquoted)
    lists = {key.text: len(item.values) for key, item in value.pairs if isinstance(item, Items)}
    if len(set(lists.values())) > 1:
        what = f"these columns differ in length: {', '.join(f'{name} has {n}' for name, n in lists.items())}."
        raise InputError(what, "Give each the same number of values, with NA for a missing one.", value.where)
    length = max(lists.values(), default=1)
    for key, item in value.pairs:
        if isinstance(item, Source) and 1 < length == len(item.text.split(",")):
            raise InputError(f"`{key.text}` is one value, and not a list.", "Put it in square brackets.", key.locate())
    return {key.text: cells if key.text in lists else cells * length for key, cells in columns}


def _is_unquoted(value: Source) -> bool:
    """Text from Python has no line, and was in quotes."""
    return bool(value.where.line) and not value.where.text.endswith(("'", '"'), 0, value.where.column)


def _check_parted(values: list[Source]) -> None:
    """With a comma left out, `120 135` would be read as one number."""
    for value in values:
        if _SEVERAL_NUMBERS.fullmatch(value.text):
            fix = "Write a list as [1200, 35], with a comma between its numbers and no space within one."
            raise InputError(f"`{' '.join(value.text.split())}` could be one number or several.", fix, value.locate())


def _check_written_out(values: list[Source]) -> None:
    """As an index, `1:8` would be one label for all the rows, and the `...` in `[1, 2, ..., 8]` one more."""
    for value in values:
        if _SHORTHAND.fullmatch(value.text):
            fix = "Write out every value, as in [1, 2, 3]. If it is a label or a time, put it in quotes."
            raise InputError(f"`{value.text}` would be read as one value.", fix, value.locate())


def _check_number_signs(values: list[Source]) -> None:
    """As lines of a list, `Plot #1` and `Plot #2` would be one label."""
    for value in values:
        line, start = value.where.text, value.where.column
        number = _NUMBER_AFTER_SIGN.match(line, start + len(value.text))
        if number and value.text[:1].isalpha() and line.startswith(value.text, start):
            fix = "Put a label in quotes. For a comment, write a space after the `#`."
            raise InputError(f"in `{value.text}{number[0]}`, the `#` could start a comment.", fix, value.locate())


def read_levels(value: Value) -> list[str]:
    levels = [normal_name(" ".join(level.split())) for level in each(TEXT).read(value)]
    if len(set(levels)) < len(levels) or "" in levels:
        raise InputError("a level is blank or repeated.", "List each level once, as in [low, high].", value.where)
    return levels


def read_codes(value: Value) -> list[str]:
    if isinstance(value, Source) and value.text in ("", "drop", "error"):
        fix = "Write `missing: [-999]`, or `missing: []` for none. `missing: drop` is a key of the whole file."
        raise InputError("a column's `missing` lists the codes that stand for a missing value.", fix, value.where)
    if isinstance(value, Source) and re.search(r",|^c\(", value.text):
        fix = 'Write `missing: [-999, 0]`, with quotes around a code such as "-99,9".'
        raise InputError("codes go in square brackets.", fix, value.where)
    _check_parted(each(SOURCE).read(value))
    return [normal_name(" ".join(code.split())) for code in each(TEXT).read(value)]


def with_frames(keys: Mapping[str, Any]) -> dict[str, Any]:
    """In Python, a DataFrame may stand for any file."""

    def marked(value: Any, name: str = "the data frame") -> Any:
        is_frame = hasattr(value, "iloc") and value.ndim == 2  # Snakemake loads this module, and pandas is slow to load
        return Frame(name, Where(name), frame=value) if is_frame else value

    keys = dict(keys)
    if "data" in keys:
        keys["data"] = list(map(marked, data)) if isinstance(data := keys["data"], list | tuple) else marked(data)
    if isinstance(tables := keys.get("tables"), Mapping):
        keys["tables"] = {name: marked(table, f"the table `{name}`") for name, table in tables.items()}
    return keys
