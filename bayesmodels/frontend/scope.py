"""What an expression is resolved against, and the conversions between types. Nothing else converts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field, replace

import numpy as np

from bayesmodels.data.types import Kind
from bayesmodels.errors import InputError, Where, listing
from bayesmodels.language.syntax import Name, Node
from bayesmodels.language.text import to_text
from bayesmodels.model.columns import Columns
from bayesmodels.model.expr import (
    MAX_DEPTH,
    Column,
    Const,
    Expr,
    Named,
    Origin,
    Recode,
    Ref,
    Type,
    level_of,
    too_deep,
    unwrap,
)
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of, PlateKey
from bayesmodels.model.processes import Process, Relatedness
from bayesmodels.model.variables import Outcome, Unknown
from bayesmodels.records import frozen

KNOWN_NUMBERS = {"inf": np.inf, "Inf": np.inf, "pi": np.pi, "π": np.pi}
_TYPES = {
    Kind.NUMBER: Type.NUMBER,
    Kind.CONDITION: Type.CONDITION,
    Kind.DATE: Type.DATE,
    Kind.TIMESTAMP: Type.DATE,
    Kind.TIME: Type.TIME,
}

type Declared = Unknown | Named | Outcome


def _declared_plate(found: Declared) -> PlateKey | None:
    """Effects that an override fixes, or leaves no spread, become definitions whose bodies keep the plate."""
    if not isinstance(found, Named):
        return found.key if isinstance(found, Unknown) else None
    if found.plate is None and isinstance(found.body, Named) and not found.body.name:
        return found.body.plate
    return found.plate


class Names:
    """The declared names of a finished model. The resolver's subclass serves while a model is being built."""

    def __init__(
        self,
        columns: Columns,
        tables: Mapping[str, Columns],
        declared: Mapping[str, Declared],
        entries: Mapping[str, list[str]],
        strict: bool,
    ) -> None:
        self.columns, self.tables, self.strict = columns, tables, strict
        self.declared, self.entries = dict(declared), dict(entries)
        self.all_names: list[str] = list(declared)
        self.outcomes = {name for name, found in declared.items() if isinstance(found, Outcome)}
        self.plates = list(dict.fromkeys(key.indices for key in map(_declared_plate, declared.values()) if key))
        """The indices of each declared plate, in the order in which they were written."""
        self.processes: dict[str, Process] = {}
        self.is_complete = True
        """Whether every statement could be read. If not, a name that seems to be missing may be on a broken line."""
        self._depth = 0
        self.model: Model | None = None

    @contextmanager
    def deeper(self, steps: int, where: Where | None) -> Iterator[None]:
        """Bounds the recursion through expressions and the statements that they rest on."""
        if self._depth > MAX_DEPTH:
            raise too_deep(where)
        self._depth += steps
        try:
            yield
        finally:
            self._depth -= steps

    @staticmethod
    def of(model: Model, strict: bool = True) -> "Names":
        declared: dict[str, Declared] = {**model.unknowns, **model.definitions, **model.integrands, **model.outcomes}
        of_gaps = {name for name, key in model.shown.items() if key.kind is Of.GAPS}  # no statement declares these
        declared = {name: found for name, found in declared.items() if name not in of_gaps}
        names = Names(model.columns, model.plates.tables, declared, model.plates.entries, strict)
        names.model = model
        names.processes.update(model.processes)
        names.plates += [own.key.indices for own in model.functions.values() if own.key.indices not in names.plates]
        return names

    def declares(self, name: str) -> bool:
        return name in self.declared

    def lookup(self, name: str) -> Declared:
        return self.declared[name]

    def reference(self, name: str) -> Expr:
        """An unknown or a definition, at each member's own level."""
        found = self.lookup(name)
        assert not isinstance(found, Outcome)
        return found.ref if isinstance(found, Unknown) else found

    def unknown(self, ref: Ref) -> Unknown:
        found = self.lookup(ref.name)
        assert isinstance(found, Unknown)
        return found

    def fixed_value(self, expr: Expr) -> float | None:
        """Of a constant; or, once the rows are chosen, of a summary of the data."""
        if not (self.model and expr.is_data) or expr.uses or expr.type is Type.LIST:
            return expr.constant
        with np.errstate(all="ignore"):
            return float(self.model.evaluator().at_members(expr)[0])

    def has_index(self, outcome: str) -> bool:
        """Whether an outcome has one value for each level of something, and not for each row."""
        found = self.lookup(outcome)
        return isinstance(found, Outcome) and bool(found.indices)

    def is_index(self, column: str) -> bool:
        index = self.columns.index_of(column)
        return index in self.columns.clocks or any(index in plate or column in plate for plate in self.plates)

    def is_relative(self, index: str, label: str) -> bool:
        """Whether the table of a Related over `index` has this label."""
        own = (p for p in self.processes.values() if p.key.indices == (self.columns.index_of(index),))
        return any(isinstance(process, Relatedness) and process.rows_of([label])[0] >= 0 for process in own)

    def doubt(self, what: str, fix: str, where: Where | None) -> None:
        """Refuses what can be computed but is hardly meant. A saved fit is past such doubts, and opens as it was."""
        if self.strict:
            raise InputError(what, fix, where)


@frozen()
class Resolved(Name):
    """Stands in a syntax tree for a part that has been resolved already."""

    expr: Expr = field(kw_only=True)


@frozen()
class Scope:
    names: Names
    in_question: bool = False
    in_reduction: bool = False
    over_levels: frozenset[str] = frozenset()
    """The indices that the reduction's `over=` names."""
    in_setting: bool = False
    table: str = ""
    """Inside `over=`, the table whose columns are meant."""

    def value(self, node: Node) -> Expr:
        raise NotImplementedError

    def afresh(self) -> "Scope":
        """Without what it remembers of earlier calls, whose text may mean something else inside an integral."""
        raise NotImplementedError

    def columns_for(self, name: str) -> Columns:
        table = self.names.tables.get(self.table)
        return table if table and name in table.dataset else self.names.columns

    def has_column(self, name: str) -> bool:
        columns = self.columns_for(name)
        return name in columns.dataset or name in columns.shared

    def is_column(self, name: str) -> bool:
        return self.has_column(name) and (not self.names.declares(name) or name in self.names.outcomes)

    def is_known(self, name: str) -> bool:
        return self.names.declares(name) or self.has_column(name) or name in KNOWN_NUMBERS

    def check_label(self, word: Name, column: str) -> None:
        """A label wins over a number of the same name. Another column of labels could as well be meant."""
        if word.name != column and self.is_column(word.name) and self.column(word.name).type is Type.LABEL:
            ours, theirs = (set(self.columns_for(name).labels(name)) for name in (column, word.name))
            if ours & theirs:
                what = f"`{word.name}` is a label of `{column}`, and also a column with such labels."
                self.names.doubt(what, f'For the label, write "{word.name}". For the column, rename it.', word.where)

    def is_yes_or_no(self, name: str) -> bool:
        """Whether it is a column of two words. One of 0s and 1s may be a count that happens to go no higher."""
        columns = self.columns_for(name)
        is_condition = name in columns.dataset and columns.dataset[name].kind is Kind.CONDITION
        return is_condition and not any(label.isdecimal() for label in columns.labels(name))

    def column(self, name: str, origin: Origin | None = None) -> Expr:
        dataset = self.columns_for(name).dataset
        if name not in dataset or dataset[name].kind is Kind.LABEL:
            return replace(level_of(name), origin=origin)
        return Column(name, type=_TYPES[dataset[name].kind], like=name, origin=origin)

    def number(self, node: Node) -> Expr:
        return self.as_number(self.value(node), origin_of(node))

    def condition(self, node: Node, role: str) -> Expr:
        return self.as_condition(self.value(node), origin_of(node), role)

    def as_number(self, expr: Expr, written: Origin) -> Expr:
        """A condition counts as 0 or 1 and a date as days. A label is never its position."""
        if expr.type is Type.LIST:
            what = f"`{written.text}` is a list, where a number is needed."
            raise InputError(what, "Pick an entry, as in w[1].", written.where)
        if expr.type is Type.TIME:
            what = f"`{written.text}` is a time of day, which has no unit and starts again at midnight."
            raise InputError(what, f"For the hours since midnight, write hours({written.text}).", written.where)
        return self._label_as_number(expr, written) if expr.type is Type.LABEL else expr

    def _label_as_number(self, expr: Expr, written: Origin) -> Expr:
        name, columns = expr.like, self.columns_for(expr.like)
        is_pair = name in columns.dataset and len(columns.dataset[name].type.levels) == 2
        kind = Type.CONDITION if is_pair else Type.NUMBER
        if isinstance(expr, Column) and name in columns.dataset:
            columns.dataset[name].numbers  # noqa: B018  (for words, this names their rows and the fix)
            return Column(name, type=kind, like=name, origin=written)
        if (numbers := columns.label_numbers(name)) is None:
            labels = columns.labels(name)
            what = f"`{written.text}` is one of the words {listing(labels)}, which have no mean and no arithmetic."
            fix = f'Compare it with one of them, as in P({written.text} == "{labels[0]}").'
            raise InputError(what, fix, written.where)
        return Recode(expr, np.arange(len(numbers), dtype=float), numbers, type=kind, origin=written)

    def as_condition(self, expr: Expr, written: Origin, role: str) -> Expr:
        if expr.type is Type.LABEL and len(self.columns_for(expr.like).labels(expr.like)) == 2:
            expr = self.as_number(expr, written)
        is_switch = isinstance(expr, Named) and expr.constant in (0, 1)
        if expr.type is not Type.CONDITION and not is_switch:
            fix = f"Compare it with something, as in `{written.text} > 0`."
            if isinstance(unwrap(expr), Const):
                fix = "Write each comparison in full, as in `stage == 3 or stage == 4`."
            what = f"{role} needs a condition, and `{written.text}` is {expr.type.value}."
            self.names.doubt(what, fix, written.where)
            return self.as_number(expr, written)
        return expr


def origin_of(node: Node) -> Origin:
    return Origin(node.name if isinstance(node, Resolved) else to_text(node), node.where)
