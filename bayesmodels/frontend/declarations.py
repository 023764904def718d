"""Decides what each declared name is, after overrides, and finds what no single statement shows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from bayesmodels.config.schema import Config
from bayesmodels.data.dataset import Dataset
from bayesmodels.data.tables import fold
from bayesmodels.errors import InputError, Problems, suggest
from bayesmodels.frontend import multivariate
from bayesmodels.frontend.laws import is_law, process_in
from bayesmodels.frontend.scope import Resolved
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Binary, Call, Index, Key, Name, Node, Number, Statement
from bayesmodels.language.text import to_text
from bayesmodels.model.integral import Variable

FIRST = "first"
RESERVED = {"inf": "infinity", "chain": "a dimension of the draws", "draw": "a dimension of the draws"}


class Declarations:
    def __init__(
        self, config: Config, dataset: Dataset, clocks: frozenset[str], overrides: list[Statement], problems: Problems
    ) -> None:
        self.dataset, self.clocks, self.problems = dataset, clocks, problems
        constants = [replace(statement, relation="=") for statement in config.constants]
        self.constants = {s.name for s in constants}
        self.pins: dict[tuple[str, str], Statement] = {}
        """Single entries of `dot` coefficients that an override fixes, as definitions such as `b[x1]`."""
        original = [*config.model, *config.priors, *constants]
        self.written = self._overridden(original, overrides)
        self.statements: dict[str, Statement] = {}
        self.starts: dict[str, list[Statement]] = defaultdict(list)
        """For each chain, its statements for single steps."""
        expanded = multivariate.expand(self.written, original, dataset, problems)
        self.functions = {s.name for s in expanded if _is_function(s)}
        """Those with a Spline or a GP, which are used as definitions are."""
        expanded = [replace(s, relation="=") if _is_function(s) else s for s in expanded]
        for statement in sorted([*expanded, *self.pins.values()], key=self._is_start):
            with problems.gathering(statement.where):
                self._declare(statement)
        for name in config.integrated:  # declared, so that definitions can use them and questions can set them
            if name not in self.statements and name not in dataset:
                self._declare(Statement((name,), "=", Resolved(name, expr=Variable(name)), part_of=name))
        in_model = {s.name for s in config.model if s.relation == "~" and len(s.names) == 1}
        in_model |= {name for s in config.model if multivariate.is_joint(s) for name in s.names}
        self.outcomes = [name for name in self.statements if name in in_model and name in dataset]
        for statement in [*config.priors, *constants]:
            if statement.name in dataset.names and statement.name not in in_model:
                fix = "Rename one of them. An outcome's distribution goes under `model`."
                problems.add(f"`{statement.name}` is also a column of the data.", fix, statement.where)
        self._check_look_alikes(config, in_model)
        self.mentions = {name: mentioned(*self.of(name)) for name in self.statements}
        self.calls_on = _calls_by_argument(own for name in self.statements for own in self.of(name))
        """For each name, the calls that take it as a whole argument."""
        self._check_pins()
        self.users = self._users()
        """For each definition, the indexed unknowns and the outcomes whose statements use it."""

    def of(self, name: str) -> list[Statement]:
        return [self.statements[name], *self.starts.get(name, [])]

    def is_unknown(self, name: str) -> bool:
        return name in self.statements and self.statements[name].relation == "~" and name not in self.outcomes

    def _is_definition(self, name: str) -> bool:
        return name in self.statements and self.statements[name].relation == "="

    def through_definitions(self, names: set[str]) -> set[str]:
        """These names, and all that the definitions among them rest on."""
        found, waiting = set(), set(names)
        while waiting:
            found.add(name := waiting.pop())
            if self._is_definition(name):
                waiting |= self.mentions[name] - found
        return found

    def _is_start(self, statement: Statement) -> bool:
        """Whether it has something else where another statement of its name has a clock."""
        return bool(self.clocks and statement.index) and any(
            other.name == statement.name and clock_slot(other, statement, self.clocks) is not None
            for other in self.written
        )

    def _declare(self, statement: Statement) -> None:
        name = statement.name
        if earlier := self.statements.get(name):
            is_new_step = all(statement.index != start.index for start in self.starts.get(name, []))
            if is_new_step and clock_slot(earlier, statement, self.clocks) is not None:
                self.starts[name].append(statement)
                return
            line = f" on line {earlier.where.line}" if earlier.where and earlier.where.line else ""
            fix = "Remove one of the two."
            if FIRST in (*statement.index, *earlier.index):
                fix = f"`{FIRST}` is a step of an index that some statement lags, as in {name}[year - 1]."
            elif statement.condition or earlier.condition:
                fix = "An outcome has one statement. Choose its arguments row by row, with where(test, a, b)."
            elif len(earlier.index) == len(statement.index) == 1:
                label, index = sorted((*earlier.index, *statement.index), key=self.dataset.__contains__)
                if index in self.dataset and label not in self.dataset:
                    fix = f'For a reference level, remove its line, and use {name}[{index}] * ({index} != "{label}").'
            raise InputError(f"`{name}` is already declared{line}.", fix)
        is_path = "/" in name and not statement.part_of and "[" not in name
        if name not in self.dataset and (name in RESERVED or is_path):
            raise InputError(f"`{name}` cannot be declared: it means {RESERVED.get(name, 'a path')}.", "Rename it.")
        self.statements[name] = statement

    def _check_look_alikes(self, config: Config, in_model: set[str]) -> None:
        """Statements that would pass for unknowns, though they seem to be about columns."""
        used = mentioned(*self.written) | {name for s in self.written for name in (*s.names, *s.index)}
        unread = {fold(name): name for name in self.dataset.names if name not in used}
        for statement in [*config.model, *config.priors]:
            name = statement.name
            if multivariate.is_joint(statement):
                continue
            if len(statement.names) > 1 and (columns := [n for n in statement.names if n in self.dataset.names]):
                fix = "Rename it. For correlated outcomes, write a line for each, and let one predict the other."
                self.problems.add(f"`{columns[0]}` is a column, but MvNormal declares unknowns.", fix, statement.where)
            elif statement.index and len(name) == 1:  # `N[site]` is a symbol, and no column `n`
                continue
            elif name in in_model and name not in self.dataset and fold(name) in unread:
                fix = f"For an outcome, write `{unread[fold(name)]}`. For an unknown, move the line to `priors`."
                self.problems.add(f"`{name}` differs from a column only in letter case.", fix, statement.where)

    def _check_pins(self) -> None:
        for (name, _), pin in self.pins.items():
            if not any(call.name == "dot" for _, call in self.calls_on[name]):
                what = f"only a level or an entry of dot() can be pinned alone, not a part of `{name}`."
                self.problems.add(what, f"Write `{name}: ...`.", pin.where)
            elif not self.is_unknown(name):
                what = f"`{name}` is fixed as a whole, so one entry cannot be pinned too."
                self.problems.add(what, f"List a value for each entry, as in `{name}: [0, 0.5]`.", pin.where)

    def _overridden(self, original: list[Statement], overrides: list[Statement]) -> list[Statement]:
        statements = list(original)
        declared = {(statement.names, statement.index) for statement in original}
        pins = [own for own in overrides if own.index and (own.names, own.index) not in declared]
        for override in [*(own for own in overrides if own not in pins), *pins]:  # a new prior leaves the pins
            with self.problems.gathering(override.where):
                position = _position_of(override, original)
                if override in pins and len(indices := original[position].index) == 1:
                    override = replace(override, right=self._through_pins(override.right, indices, pins, [override]))
                statements[position], *added = self._replacements(statements[position], override)
                statements += added
        return statements

    def _through_pins(
        self, value: Node, indices: tuple[str, ...], pins: list[Statement], path: list[Statement]
    ) -> Node:
        """With `p[A]: p[B]` and `p[B]: p[C]`, the first means p[C] too."""
        if not (isinstance(value, Index) and value.name == path[0].name):
            return syntax.with_children(value, lambda child: self._through_pins(child, indices, pins, path))
        for pin in pins:
            if pin.name == value.name and self._is_same_level(indices[0], pin.index[0], value.keys[0].text):
                if pin in path:
                    raise InputError(f"`{to_text(value)}` is pinned to itself.", "Leave one of the levels free.")
                return self._through_pins(pin.right, indices, pins, [*path, pin])
        return value

    def _is_same_level(self, index: str, one: str, other: str) -> bool:
        if index not in self.dataset or (position := self.dataset[index].find_label(one)) is None:
            return one == other
        return position == self.dataset[index].find_label(other)

    def _replacements(self, original: Statement, override: Statement) -> list[Statement]:
        is_value = not is_law(override.right)
        if original.relation == "~" and original.name in self.dataset and is_value:
            raise InputError(f"`{override.name}` is an outcome.", "Only another distribution can replace its own.")
        if override.index in ((), original.index):
            relation = "=" if is_value else "~"
            condition = override.condition or original.condition
            return [replace(override, relation=relation, index=original.index, keys=original.keys, condition=condition)]
        if _is_function(original):
            raise InputError(f"one group of the function `{original.name}` cannot be pinned.", "Override all of it.")
        if not original.index and is_value:
            label = ",".join(override.index)
            pin = Statement((f"{override.name}[{label}]",), "=", override.right, part_of=override.name)
            self.pins[override.name, label] = replace(pin, where=override.where)
            return [original]
        if len(original.index) == len(override.index) == 1 and is_value and original.index[0] not in self.clocks:
            return _with_level_pinned(original, override)
        fix = f"Write `{override.name}` alone. One level of a single index can be pinned, as in `p[B]: p[A]`."
        raise InputError("this override must hold for every level.", fix)

    def _users(self) -> dict[str, list[str]]:
        users: dict[str, list[str]] = defaultdict(list)
        for name, statement in self.statements.items():
            if name in self.outcomes or (statement.index and self.is_unknown(name)):
                for used in filter(self._is_definition, self.through_definitions(self.mentions[name])):
                    users[used].append(name)
        return users

    def check_overrides_matter(self, overrides: list[Statement], questions: list[Node]) -> None:
        used = mentioned(*self.written, *questions, *overrides)
        for override in overrides:
            if override.name in self.constants and override.name not in used:
                what = f"nothing uses the constant `{override.name}`, so this override changes nothing."
                self.problems.add(what, "Use it in a prior or in the model.", override.where)


def _is_function(statement: Statement) -> bool:
    family = process_in(statement.right) if statement.relation == "~" else None
    return bool(family and family.is_function)


def _position_of(override: Statement, statements: list[Statement]) -> int:
    same = [position for position, statement in enumerate(statements) if statement.names == override.names]
    if not same:
        fix = suggest(override.name, dict.fromkeys(s.name for s in statements), "priors and constants")
        raise InputError(f"the override `{override.name}` matches no prior or constant.", fix)
    if len(same) == 1:
        return same[0]
    for position in same:
        if statements[position].index == override.index:
            return position
    indices = " or ".join(f"`{override.name}[{', '.join(statements[position].index)}]`" for position in same)
    raise InputError(f"`{override.name}` has several statements.", f"Say which is replaced: {indices}.")


def _renamed(node: Node, old: str, new: str) -> Node:
    if isinstance(node, Index) and node.name == old:
        return replace(node, name=new)
    return syntax.with_children(node, lambda child: _renamed(child, old, new))


def _with_level_pinned(original: Statement, override: Statement) -> list[Statement]:
    """`p[B]: p[A]` defines `p` from a hidden copy of what it was. The copy's level B then bears on nothing."""
    (column,), (label,) = original.index, override.index
    hidden = f"{original.name}@not {label}"
    value = _renamed(override.right, original.name, hidden)
    is_pinned = Binary("==", Name(column), syntax.Text(label, where=override.where), where=override.where)
    right = Call("where", (is_pinned, value, Index(hidden, (Key(column),))), where=override.where)
    return [
        Statement(original.names, "=", right, original.index, where=override.where),
        replace(original, names=(hidden,), part_of=original.name),
    ]


def clock_slot(general: Statement, start: Statement, clocks: frozenset[str]) -> int | None:
    """The one position at which `start` has a step in place of the clock of `general`."""
    if len(general.index) != len(start.index):
        return None
    differing = [slot for slot, pair in enumerate(zip(general.index, start.index)) if pair[0] != pair[1]]
    if len(differing) == 1 and general.index[differing[0]] in clocks and start.index[differing[0]] not in clocks:
        return differing[0]
    return None


def lag_of(key: Key) -> tuple[str, int] | None:
    match key.expression:
        case Binary("-", Name(index), Number(steps)) if steps >= 1 and steps.is_integer():
            return index, int(steps)
    return None


def find_clocks(config: Config, dataset: Dataset) -> frozenset[str]:
    """The columns that some statement lags. The position in a list, as in `means[k - 1]`, is no lag."""
    statements = [*config.model, *config.priors]
    lists = config.lists
    nodes = (node for statement in statements for node in syntax.walk(statement))
    keys = (key for node in nodes if isinstance(node, Index) and node.name not in lists for key in node.keys)
    clocks = frozenset(lag[0] for key in keys if (lag := lag_of(key)) and lag[0] in dataset)
    if not clocks:  # beside a clock, `marked + 1` is a step of it
        for statement in statements:
            _refuse_next_step(statement, dataset)
    return clocks


def _refuse_next_step(statement: Statement, dataset: Dataset) -> None:
    """It is not moved back for the user, since a column with no index could be that of either step."""
    for key in statement.keys:
        match key.expression:
            case Binary("+", Name(clock), Number(1)) if clock in dataset:
                what = f"a statement gives the step `{clock}` itself, and not `{key.text}`."
                fix = f"Write `{clock}` on the left, and on the right `{clock} - 1` wherever `{clock}` stands now."
                raise InputError(what, fix, statement.where)


def _calls_by_argument(statements: Iterable[Statement]) -> dict[str, list[tuple[Statement, Call]]]:
    calls: dict[str, list[tuple[Statement, Call]]] = defaultdict(list)
    for statement in statements:
        for call in (node for node in syntax.walk(statement) if isinstance(node, Call)):
            for argument in syntax.children(call):
                if isinstance(argument, Name):
                    calls[argument.name].append((statement, call))
    return calls


def mentioned(*roots: Node) -> set[str]:
    nodes = (node for root in roots for node in syntax.walk(root))
    return {node.name for node in nodes if isinstance(node, Name | Index | Call)}
