"""The keys of an analysis file, and the Config that they are read into."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from bayesmodels.config import fields
from bayesmodels.config.data_keys import read_codes, read_data, read_levels, with_frames
from bayesmodels.config.document import Items, Value, from_plain, read_document, to_plain
from bayesmodels.config.fields import SOURCE, TEXT, Field, choice, each, labelled, number, record
from bayesmodels.errors import InputError, Problems, Source, Where
from bayesmodels.language.parser import parse_entry, parse_expression, parse_statement, split_statements
from bayesmodels.language.syntax import Call, Name, Node, Statement, Vector, walk
from bayesmodels.language.tokens import normal_name
from bayesmodels.records import frozen

METHODS = ("auto", "exact", "grid", "laplace", "proposal", "field", "nuts")
BASELINE = "baseline"
"""The label of the model as written, among its variants."""
MAX_VARIANTS = 1000
MAX_STATEMENTS = 1000
MAX_VARIED_STATEMENTS = 50_000
MAX_ADDED_LEVELS = 100_000
MAX_SEED = 2**63 - 1


@frozen()
class ColumnSettings:
    levels: list[str] = field(default_factory=list)
    missing: list[str] | None = None
    """Codes for a missing value. An empty list says that there are none."""
    label: str = ""
    unit: str = ""


@frozen()
class Interval:
    mass: float = 0.95
    kind: str = "hdi"

    def __str__(self) -> str:
        return f"{100 * self.mass:g}% {self.kind.upper()}"


@frozen()
class Inference:
    method: str = "auto"
    draws: int = 1000
    chains: int = 4
    seed: int = 1

    def changed(self, **changes: Any) -> "Inference":
        """With the changes that are not None, checked as if a config gave them."""
        settings = asdict(self) | {key: value for key, value in changes.items() if value is not None}
        return _INFERENCE.read(from_plain(settings, "the inference settings"))


@frozen()
class Config:
    file: str
    folder: Path
    document: dict[str, Any]
    """The file as plain text values, from which the same Config can be read again."""
    problems: Problems
    """Mistakes found so far. They are raised together with those that resolving the model finds."""
    title: str
    description: str
    data: list[Source] | dict[str, list[str]]
    tables: dict[str, Source]
    wide: dict[str, list[Source]]
    indices: dict[str, list[Source]]
    columns: dict[str, ColumnSettings]
    drop_missing: bool
    augment: tuple[Source, int] | None
    """An index, and how many levels that were never seen to add to it."""
    model: list[Statement]
    priors: list[Statement]
    constants: list[Statement]
    questions: dict[str, Node]
    variants: dict[str, list[Statement]]
    hypotheses: dict[str, list[Statement]]
    decisions: dict[str, Node]
    by: Source | None
    interval: Interval
    inference: Inference
    readable: bool
    """Whether every statement parsed. If not, a name that seems to be missing may only be on a broken line."""
    lists: frozenset[str]
    """The names that stand for a list: of numbers, shares, coefficients or cutpoints."""
    integrated: tuple[str, ...]
    """The names that some integral runs over."""
    is_restated: bool
    """Whether the statements have the meaning that `document` had in 0.2.0."""

    def label(self, name: str) -> str:
        """For a figure: with the label and unit that `columns` gives it."""
        column = self.columns.get(name, ColumnSettings())
        return f"{column.label or name} ({column.unit})" if column.unit else column.label or name


def _read_expression(value: Value) -> Source:
    """YAML takes `[1, 2]` for a list of its own; as a constant it is one expression."""
    if isinstance(value, Items):
        return Source(f"[{', '.join(_read_expression(item).text for item in value.values)}]", value.where)
    return SOURCE.read(value)


def _read_questions(value: Value) -> list[tuple[Source, Source]]:
    if isinstance(value, Items):
        return [(source, source) for source in each(SOURCE).read(value)]
    return labelled(SOURCE).read(value)


def _read_augment(value: Value) -> tuple[Source, int]:
    if len(entries := _ADDED.read(value)) != 1:
        raise InputError("`augment` takes one index.", "Write it as `augment: {species: 50}`.", value.where)
    ((index, count),) = entries
    return replace(index, text=_column_name(index)), count


_ADDED = labelled(number(1, MAX_ADDED_LEVELS, whole=True))
_INFERENCE = record(
    Inference,
    method=choice(*METHODS).about("How the posterior is found."),
    draws=number(100, 100_000, whole=True).about("Draws kept per chain, at least."),
    chains=number(1, 32, whole=True),
    seed=number(0, MAX_SEED, whole=True),
)
_LEVELS = Field(read_levels, each(TEXT).schema)
_CODES = Field(read_codes, each(TEXT).schema)
_EXPRESSION = Field(_read_expression, each(SOURCE).schema)
_OPTIONS = Field(lambda value: value, {"anyOf": [SOURCE.schema, {"type": "array"}]})
_OVERRIDES = labelled(labelled(_OPTIONS))
KEYS = {
    "title": TEXT.about("The report's title."),
    "description": TEXT.about("A paragraph for the report."),
    "data": Field(read_data, {"anyOf": [each(TEXT).schema, labelled(each(SOURCE)).schema]}).about(
        "A file, a list of files to join, or inline columns."
    ),
    "tables": labelled(SOURCE).about("Name: a further file, for `over=`."),
    "indices": labelled(each(SOURCE)).about("Index: the columns whose labels are its levels."),
    "wide": labelled(each(SOURCE)).about("New column: the columns of a wide sheet that hold it, one a visit."),
    "columns": labelled(record(ColumnSettings, levels=_LEVELS, missing=_CODES, label=TEXT, unit=TEXT)).about(
        "Per column: the order of its levels, its codes for a missing value, and a label and unit for figures."
    ),
    "missing": choice("error", "drop").about("What to do with a row that lacks a predictor."),
    "augment": Field(_read_augment, _ADDED.schema).about("Index: how many levels that were never seen to add."),
    "model": each(SOURCE).about("Statements, one a line, in any order."),
    "priors": labelled(SOURCE).about("Name: Distribution(...)."),
    "constants": labelled(_EXPRESSION).about("Named numbers."),
    "questions": Field(_read_questions, {"anyOf": [labelled(SOURCE).schema, each(TEXT).schema]}).about(
        "Label: a quantity, or P(condition)."
    ),
    "sensitivity": _OVERRIDES.about("Label: overrides of priors and constants. A list gives a variant per entry."),
    "hypotheses": _OVERRIDES.about("Label: overrides, where a number pins a parameter."),
    "decisions": labelled(SOURCE).about("Action: its utility."),
    "by": SOURCE.about("A column. The analysis is run once for each of its levels."),
    "interval": record(Interval, mass=number(0.01, 0.9999), kind=choice("hdi", "eti")).about("Reported intervals."),
    "inference": _INFERENCE.about("The method, and its size and seed."),
}


def json_schema() -> dict[str, Any]:
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A bayesmodels analysis"}
    return header | record(dict, **KEYS).schema


def read_config(source: Path | Mapping[str, Any], is_restated: bool = False) -> Config:
    is_file = isinstance(source, Path)
    file = str(source) if is_file else "the analysis"
    document = read_document(source) if isinstance(source, Path) else from_plain(with_frames(source), file)
    problems = Problems()
    values = fields.read_record(KEYS, document, problems)
    lines = [line for block in values.get("model", []) for line in _lines(block)]
    model: list[Statement] = []
    for line in split_statements(lines):
        with problems.gathering():
            model += parse_statement(line)
    priors, constants = (_entries(values.get(key, []), problems) for key in ("priors", "constants"))
    if len(model) + len(priors) + len(constants) > MAX_STATEMENTS:
        raise InputError(f"there are more than {MAX_STATEMENTS:,} statements.", "Use indexed names.", Where(file))
    if not (model or priors or problems.found):
        problems.add(
            "there is no `model` and there are no `priors`.", "`bayesmodels init` writes an example.", Where(file)
        )
    readable = not problems.found
    lists = _list_names([*model, *priors, *constants])
    whole = frozenset() if is_restated else lists  # in 0.2.0, every list made a variant of each entry
    variants, hypotheses = (_variants(values.get(key, []), whole, problems) for key in ("sensitivity", "hypotheses"))
    if (len(variants) + len(hypotheses)) * (len(model) + len(priors)) > MAX_VARIED_STATEMENTS:
        what = f"variants times statements comes to more than {MAX_VARIED_STATEMENTS:,}."
        raise InputError(what, "Use fewer variants, or indexed names.", Where(file))
    questions, decisions = (_expressions(values.get(key, []), problems) for key in ("questions", "decisions"))
    return Config(
        readable=readable,
        is_restated=is_restated,
        integrated=_integrated_names([*model, *priors, *constants, *questions.values(), *decisions.values()]),
        lists=lists,
        tables={_column_name(key): file for key, file in values.get("tables", [])},
        indices={
            _column_name(key): [replace(column, text=_column_name(column)) for column in columns]
            for key, columns in values.get("indices", [])
        },
        file=file,
        folder=source.parent if isinstance(source, Path) else Path(),
        document=to_plain(document),
        problems=problems,
        title=values.get("title") or (Path(file).stem if is_file else "Analysis"),
        description=values.get("description", ""),
        data=values.get("data", []),
        wide={_column_name(key): columns for key, columns in values.get("wide", [])},
        columns={_column_name(key): settings for key, settings in values.get("columns", [])},
        drop_missing=values.get("missing") == "drop",
        augment=values.get("augment"),
        model=model,
        priors=priors,
        constants=constants,
        questions=questions,
        variants=variants,
        hypotheses=hypotheses,
        decisions=decisions,
        by=replace(by, text=_column_name(by)) if (by := values.get("by")) and by.text else None,
        interval=values.get("interval", Interval()),
        inference=values.get("inference", Inference()),
    )


def _column_name(source: Source) -> str:
    return normal_name(source.text.strip("`"))


def _lines(block: Source) -> list[Source]:
    first, *rest = block.text.split("\n")
    file, start = block.where.file, block.where.line
    later = (Source(line, Where(file, start and start + n, line)) for n, line in enumerate(rest, start=1))
    return [Source(first, block.where), *later]


def _entries(pairs: list[tuple[Source, Source]], problems: Problems) -> list[Statement]:
    statements = []
    for key, value in pairs:
        with problems.gathering():
            if not value.text:
                raise InputError(f"`{key.text}` has no value.", "Write it after the colon.", key.locate())
            statements += parse_entry(key, value)
    return statements


def _expressions(pairs: list[tuple[Source, Source]], problems: Problems) -> dict[str, Node]:
    expressions = {}
    for label, source in pairs:
        with problems.gathering():
            expressions[label.text] = parse_expression(source)
    return expressions


def _list_names(statements: list[Statement]) -> frozenset[str]:
    names = set()
    for statement in statements:
        if isinstance(statement.right, Vector) or getattr(statement.right, "name", "").lower() == "dirichlet":
            names.add(statement.name)
        for call in (node for node in walk(statement) if isinstance(node, Call)):
            listed = call.args[:1] if call.name == "dot" else ()
            if call.name.lower().startswith("ordered"):
                listed = (*call.args[1:], *(value for key, value in call.keywords if key == "cutpoints"))
            names.update(node.name for node in listed if isinstance(node, Name))
    return frozenset(names)


def _integrated_names(roots: list[Node]) -> tuple[str, ...]:
    calls = (node for root in roots for node in walk(root) if isinstance(node, Call) and node.name == "integral")
    return tuple(sorted({word.name for call in calls for word in call.args[1:2] if isinstance(word, Name)}))


def _options(key: Source, value: Value, lists: frozenset[str]) -> tuple[list[Source], bool]:
    """An override's values, and whether each makes a variant. For a name that is a list, a list is one value."""
    if not isinstance(value, Items):
        return [SOURCE.read(value)], False
    options = [_read_expression(item) for item in value.values]
    is_one_value = key.text in lists and not any(re.match(r"\[|[A-Zd]\w*\(", option.text) for option in options)
    return ([_read_expression(value)], False) if is_one_value and options else (options, True)


def _variants(
    groups: list[tuple[Source, Any]], lists: frozenset[str], problems: Problems
) -> dict[str, list[Statement]]:
    variants: dict[str, list[Statement]] = {}
    for label, written in groups:
        overrides = []
        for key, value in written:
            with problems.gathering():
                overrides.append((key, _options(key, value, lists)))
        count = math.prod(len(options) for _, (options, _) in overrides)
        if not (overrides and count):
            problems.add(f"`{label.text}` changes nothing.", "List its overrides under it.", label.locate())
        elif label.text == BASELINE:
            problems.add("`baseline` is the name of the model as written.", "Choose another label.", label.locate())
        elif len(variants) + count > MAX_VARIANTS:
            what = f"this makes {len(variants) + count:,} variants, and the limit is {MAX_VARIANTS:,}."
            problems.add(what, "Several lists multiply: give each its own label.", label.locate())
        else:
            for chosen in product(*(options for _, (options, _) in overrides)):
                pairs = [(key, value) for (key, _), value in zip(overrides, chosen)]
                varied = [f"{k.text}={v.text}" for (k, v), (_, (_, is_list)) in zip(pairs, overrides) if is_list]
                variants[label.text + (f": {', '.join(varied)}" if varied else "")] = _entries(pairs, problems)
    return variants
