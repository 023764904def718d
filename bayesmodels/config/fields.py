"""The kinds of value that a key can hold. Each reads itself from the document and describes itself in JSON Schema."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bayesmodels.config.document import Entries, Items, Value
from bayesmodels.errors import InputError, Problems, Source, listing, suggest
from bayesmodels.records import frozen


@frozen()
class Field:
    read: Callable[[Value], Any]
    schema: dict[str, Any]

    def about(self, description: str) -> "Field":
        return replace(self, schema={"description": description, **self.schema})


def _source(value: Value) -> Source:
    if not isinstance(value, Source):
        raise InputError("one value is wanted here.", "If it holds a colon or brackets, put it in quotes.", value.where)
    return value


SOURCE = Field(_source, {"type": ["string", "number", "boolean", "null"]})
TEXT = Field(lambda value: _source(value).text.strip(), {"type": ["string", "number"]})


def choice(*options: str) -> Field:
    def read(value: Value) -> str:
        if (text := _source(value).text.lower()) not in options:
            raise InputError(f"`{text}` is not one of: {listing(options)}.", suggest(text, options), value.where)
        return text

    return Field(read, {"enum": list(options)})


def number(low: float, high: float, whole: bool = False) -> Field:
    def read(value: Value) -> float:
        text = _source(value).text
        try:
            result = int(text) if text.isdecimal() else float(text.removesuffix("%")) / (100 if "%" in text else 1)
        except ValueError:
            result = math.nan
        if not low <= result <= high or (whole and result % 1):
            wanted = f"a whole number from {low:,} to {high:,}" if whole else f"a number from {low} to {high}"
            raise InputError(f"`{text}` is not {wanted}.", "", _source(value).locate())
        return int(result) if whole else result

    return Field(read, {"type": "integer" if whole else "number", "minimum": low, "maximum": high})


def each(item: Field) -> Field:
    """A list, or one value that stands for a list of one."""

    def read(value: Value) -> list[Any]:
        return [item.read(entry) for entry in (value.values if isinstance(value, Items) else [value])]

    return Field(read, {"anyOf": [item.schema, {"type": "array", "items": item.schema}]})


def _entries(value: Value, read: Callable[[Source, Value], Any], problems: Problems) -> list[tuple[Source, Any]]:
    if isinstance(value, Source) and not value.text:
        return []
    if not isinstance(value, Entries):
        fix = "Write `name: value`, one a line, with a space after the colon and no dash before it."
        raise InputError("named entries are wanted here.", fix, value.where)
    results, seen = [], set()
    for key, item in value.pairs:
        with problems.gathering(key.where):
            if key.text in seen:
                raise InputError(f"the key `{key.text}` is repeated.", "Remove or rename one.", key.locate())
            seen.add(key.text)
            results.append((key, read(key, item)))
    return results


def labelled(item: Field) -> Field:
    """Entries under keys of the user's choosing, as a list of pairs."""

    def read(value: Value) -> list[tuple[Source, Any]]:
        problems = Problems()
        results = _entries(value, lambda _, entry: item.read(entry), problems)
        problems.raise_any()
        return results

    return Field(read, {"type": "object", "additionalProperties": item.schema})


def read_record(fields: dict[str, Field], value: Value, problems: Problems) -> dict[str, Any]:
    def read(key: Source, item: Value) -> Any:
        if key.text not in fields:
            raise InputError(f"`{key.text}` is not a key here.", suggest(key.text, fields, "keys"), key.locate())
        return fields[key.text].read(item)

    return {key.text: result for key, result in _entries(value, read, problems)}


def record(make: Callable[..., Any], **fields: Field) -> Field:
    """Entries under fixed keys, all optional, which are passed to `make`."""

    def read(value: Value) -> Any:
        problems = Problems()
        results = read_record(fields, value, problems)
        problems.raise_any()
        return make(**results)

    properties = {name: field.schema for name, field in fields.items()}
    return Field(read, {"type": "object", "properties": properties, "additionalProperties": False})
