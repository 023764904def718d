"""Names data after the columns that they come from, and finds those that `pm.set_data` must change together."""

from collections.abc import Mapping

from bayesmodels.model import expr as e
from bayesmodels.model.columns import As, Use
from bayesmodels.model.plates import Plate
from bayesmodels.model.variables import Outcome
from bayesmodels.records import frozen
from bayesmodels.translation.code import call, quoted

SUFFIXES = {As.NUMBER: "", As.KNOWN: "_known", As.GAP: "_gap_row", As.LEVEL: "_index", As.ROW: "_position"}


@frozen()
class Derived:
    """A `pm.Data`, and what its values were worked out from."""

    name: str
    plate: Plate
    source: e.Expr | Outcome

    def rests_on(self, other: "Derived") -> bool:
        if other is self or other.plate is not self.plate or isinstance(self.source, Outcome):
            return False
        match other.source:
            case Outcome():
                return other.source.name in _columns(*e.walk(self.source))
            case e.Column() | e.IndexMap() | e.Recode():
                return set() < _columns(other.source) <= _columns(self.source)
        return False  # a lagged value, or a row of a design matrix, may change while its columns do not


def _columns(*sources: e.Expr) -> set[str]:
    return {use.column for source in sources for use in source.uses if use.way in (As.NUMBER, As.LEVEL)}


def ties(derived: Mapping[str, Derived]) -> list[str]:
    lines = []
    for identifier, own in derived.items():
        if sources := [quoted(other.name) for other in derived.values() if own.rests_on(other)]:
            lines.append(f"{identifier} = {call('tied', quoted(own.name), *sources)}")
    return lines


def name_of(expr: e.Expr) -> str:
    match expr:
        case e.Column(name, way):
            return (name or "row") + SUFFIXES.get(way, "_index")
        case e.IndexMap(subscripts):
            uses = (use for subscript in subscripts for use in sorted(subscript.uses))
            return "_".join([*dict.fromkeys(map(_word_for, uses)), "lag_index" if expr.is_lag else "index"])
        case e.Lookup(at, body):
            return name_of(body) + ("_lag" if at.is_lag else "")
        case e.Reduce(function, body):
            return f"{function}_{name_of(body)}"
        case e.Named(_, name) if name:
            return name
    return "_".join([*sorted(e.columns_in(expr)), "values"])


def _word_for(use: Use) -> str:
    return f"{use.column}_gap" if use.way is As.GAP else use.column or "row"
