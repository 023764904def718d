"""Writes the Model's expressions as PyTensor code."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayesmodels.model import expr as e
from bayesmodels.model.branches import needed_at
from bayesmodels.model.columns import As
from bayesmodels.model.expr import Expr
from bayesmodels.model.integral import Integral
from bayesmodels.model.plate_keys import Of
from bayesmodels.model.plates import Part, Plate
from bayesmodels.translation.code import Code, binary, call, listed, literal, stacked
from bayesmodels.translation.processes import function_at
from bayesmodels.translation.script import INDENT, Script, names_in
from bayesmodels.translation.sources import name_of
from bayesmodels.translation.surveys import integral

LONGEST_EXPRESSION = 150
"""A longer one is given a name."""
LONGEST_REPEATED = 40
"""And so is a longer one that is read several times."""
MOST_RECORDED = 10_000
"""A definition with more members is not a `Deterministic`, since PyMC would keep all of them at every draw."""
MOST_LISTED_TERMS = 8
"""A longer `dot` has one matrix in place of its columns."""
MOST_WHOLE_POWER = 3

OPERATORS = {"+": "+", "-": "-", "*": "*", "/": "/", "^": "**", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
CALLS = {
    **{name: f"pt.{name}" for name in ("exp", "log", "log10", "log1p", "sqrt", "abs", "sin", "cos", "tanh")},
    "min": "pt.minimum",
    "max": "pt.maximum",
    "logit": "pm.math.logit",
    "probit": "pm.math.probit",
    "cloglog": "cloglog",
    "inv_logit": "pm.math.invlogit",
    "inv_probit": "pm.math.invprobit",
    "inv_cloglog": "inv_cloglog",
}
OF_ALL_MEMBERS = {"sum": ".sum()", "mean": ".mean()", "sd": ".std(ddof=1)", "min": ".min()", "max": ".max()"}


@dataclass(eq=False)
class Writer:
    """The body of the model, or of a function in it. What rests on none of its `values` is left to the `outer` one."""

    script: Script
    lines: list[str] = field(default_factory=list)
    outer: "Writer | None" = None
    values: dict[str, Code] = field(default_factory=dict)
    """Each unknown, at all its members."""
    hidden: frozenset[str] = frozenset()
    """The unknowns that are summed out. In the model's own body, their values are draws from their priors."""
    states: dict[str, np.ndarray] = field(default_factory=dict)
    """In a sum: the unknowns whose values have an axis of states, with those states by members or by 1."""
    given: dict[str, Code] = field(default_factory=dict)
    """Definitions that are parts of a multivariate variable."""
    picks: dict[Plate, Code] = field(default_factory=dict)
    """In a step of a chain: the members of a plate that are drawn at that step."""
    memo: dict[tuple[Expr, Plate], Code] = field(default_factory=dict)
    lengths: dict[str, int] = field(default_factory=dict)
    """Of the variables that are lists, by identifier."""

    def inner(self) -> "Writer":
        return Writer(self.script, outer=self, hidden=self.hidden, lengths=self.lengths)

    def assign(self, identifier: str, code: Code) -> Code:
        self.lines.append(f"{identifier} = {code}")
        if not self.outer and code.value is None:
            self.script.tensors.add(identifier)
        return Code(identifier, varies=code.varies, is_boolean=code.is_boolean, value=code.value)

    def named(self, wanted: str, code: Code) -> Code:
        return code if code.text.isidentifier() else self.assign(self.script.identifier(wanted), code)

    def define(self, wanted: str, arguments: list[str], result: Code) -> list[Code]:
        """Ends a function. Gives its name, then what it must be passed after its own `arguments`."""
        assert self.outer
        body = [*self.lines, f"return {result}"]
        assigned = {line.partition(" = ")[0] for line in body}
        parameters = sorted(names_in("\n".join(body)) & self.script.tensors - assigned - set(arguments))
        name = self.script.identifier(wanted)
        self.outer.lines += ["", f"def {name}({', '.join([*arguments, *parameters])}):"]
        self.outer.lines += [*(INDENT + line for line in body), ""]
        return [Code(name), *map(Code, parameters)]

    def code(self, expr: Expr, plate: Plate) -> Code:
        """For the value at each member of `plate`, along the last axis; or for one that they all share."""
        if self.outer and expr.unknowns.isdisjoint(self.values):
            return self._picked(self.outer.code(expr, plate), plate)
        key = expr, (self.script.model.single if expr.constant is not None else plate)
        if key in self.memo:
            self.script.repeated.add(expr)
        else:
            code, is_repeated = self._write(expr, plate), self.script.draft and expr in self.script.draft.repeated
            is_long = len(code.text) > (LONGEST_REPEATED if is_repeated else LONGEST_EXPRESSION)
            self.memo[key] = self.named("term", code) if is_long else code
        return self.memo[key]

    def items(self, expr: Expr, plate: Plate) -> list[Code]:
        return [self.code(item, plate) for item in e.unwrap(expr).inline]

    def stacked(self, items: list[Code]) -> Code:
        """All the entries of one variable, in order, are that variable."""
        whole = items[0].text.partition("[")[0]
        if [item.text for item in items] == [f"{whole}[{k}]" for k in range(self.lengths.get(whole, 0))]:
            return Code(whole)
        return stacked(items)

    def length(self, plate: Plate) -> Code:
        if members := self.picks.get(plate) or self.script.members.get(plate):
            return members.then(".size", varies=False)
        return literal(plate.size) if type(plate) is Part or plate.key.is_single else self.script.length(plate)

    def spread(self, code: Code, plate: Plate) -> Code:
        """With an entry for each member, even if all are the same."""
        if code.varies or plate.key.is_single:
            return code
        return replace(call("pt.full", self.length(plate), code), varies=True)

    def _picked(self, code: Code, plate: Plate) -> Code:
        return code.at(self.picks[plate]) if plate in self.picks else code

    def _write(self, expr: Expr, plate: Plate) -> Code:
        if isinstance(expr, e.Named) and expr.name:
            return self._definition(expr, plate)
        if expr.constant is not None:
            return literal(expr.constant)
        model = self.script.model
        match expr:
            case e.Named(body):
                return self.code(body, plate)
            case e.Apply():
                return self.apply(expr, [self.code(arg, plate) for arg in expr.args])
            case e.Ref(at, name):
                return self._gather(self.values[name], at, plate, self.states.get(name))
            case e.Scaled(body):
                centre, scale = model.evaluator(plate).scaling(expr)
                return (self.code(body, plate) - centre) / scale
            case e.Lookup(at, body) if body.is_data and at.plate.is_single:
                return literal(model.evaluator().at_members(body)[0])
            case e.Lookup(_, body) if body.constant is not None:
                return literal(body.constant)
            case e.Lookup(at, e.Reduce() as body) if not at.is_lag:  # so that it follows the index
                return self._gather(self.code(body, self.script.canonical(model.plates[at.plate])), at, plate)
            case e.Column() | e.IndexMap() | e.Lookup() | e.Recode() | e.Reduce() if expr.is_data:
                return self._data(expr, plate)
            case e.Lookup(at, body):
                return self._gather(self.code(body, self.script.canonical(model.plates[at.plate])), at, plate)
            case e.Dot():
                return self._dot(expr, plate)
            case e.Reduce():
                return self._reduce(expr)
            case e.Smooth() if type(plate) is Part and plate in self.script.members:
                return self.code(expr, plate.whole).at(self.script.members[plate])
            case e.Smooth():
                return function_at(expr, plate, self)
            case Integral():
                return integral(self, expr, plate)
        raise expr.error(f"`{expr.text}` cannot be written in PyMC.", "Fit the model with bayesmodels.")

    def apply(self, expr: e.Apply, arguments: list[Code]) -> Code:
        first = arguments[0]
        match expr.function:
            case "negative":
                return -first
            case "==" | "!=":
                return replace(call("pt.eq" if expr.function == "==" else "pt.neq", *arguments), is_boolean=True)
            case "and" | "or":
                return binary("&" if expr.function == "and" else "|", first.condition, arguments[1].condition)
            case "not":
                return replace(call("pt.eq", first, 0), is_boolean=True)
            case "where":
                return call("pt.where", first, *(argument.number for argument in arguments[1:]))
            case "^" if not 0 < (arguments[1].value or 0) <= MOST_WHOLE_POWER and self.may_be_whole(expr.args[0]):
                # A whole number would stay whole under a negative power, and overflow under a high one.
                return call("pt.pow", call("pt.cast", first, Code('"float64"')), arguments[1].number)
            case function if function in OPERATORS:
                return binary(OPERATORS[function], *arguments)
            case function if function in CALLS:
                return call(CALLS[function], *(argument.number for argument in arguments))
        raise expr.error(f"`{expr.function}` cannot be written in PyMC.", "Fit the model with bayesmodels.")

    def may_be_whole(self, expr: Expr) -> bool:
        model = self.script.model
        is_discrete = (name not in model.priors or model.priors[name].discrete for name in expr.unknowns)
        return all(is_discrete) and not isinstance(e.unwrap(expr), e.Column)

    def _definition(self, expr: e.Named, plate: Plate) -> Code:
        script = self.script
        is_original = script.model.definitions.get(expr.name) is expr
        if is_original and not self.outer and expr.constant is not None:
            return self.assign(script.own(expr.name)[0], literal(expr.constant))
        if not is_original or self.outer or expr.is_data or expr.unknowns & self.hidden:
            return self._unrecorded(expr, plate)
        key = script.model.shown.get(expr.name) or expr.plate
        if key and key.kind is not Of.ROWS and not (key.is_single and expr.uses) and plate.key.kind is not Of.TABLE:
            home, at = script.model.plates[key], e.own_map(key)
            if home is not plate:
                if self._is_recordable(expr, home) and self._positions(at, plate).min() >= 0:
                    return self._gather(self.code(expr, home), at, plate)
                return self._unrecorded(expr, plate)
        if "@" in expr.name or self.is_recorded(expr) or not self._is_recordable(expr, plate):
            return self._unrecorded(expr, plate)
        identifier, name = script.own(expr.name)
        script.assigned.add(expr.name)
        body = self.spread((self.given.get(expr.name) or self.code(expr.body, plate)).number, plate)
        return self.assign(identifier, call("pm.Deterministic", name, body, **script.dims(plate)))

    def _unrecorded(self, expr: e.Named, plate: Plate) -> Code:
        if given := self.given.get(expr.name):
            return given
        code = self.code(expr.body, plate)
        if code.value is not None or code.text.isidentifier():
            return code
        script = self.script
        # The first use of a definition that is never recorded can have its plain name.
        is_never_recorded = expr.is_data or bool(expr.unknowns & self.hidden)
        if is_never_recorded and script.model.definitions.get(expr.name) is expr and expr.name not in script.assigned:
            script.assigned.add(expr.name)
            return self.assign(script.own(expr.name)[0], code)
        return self.named(expr.name, code)

    def is_recorded(self, definition: e.Named) -> bool:
        return definition.name in self.script.assigned

    def _is_recordable(self, expr: e.Named, plate: Plate) -> bool:
        """Not if some member lacks a value, as the first year does under a lag."""
        if type(plate) is Part or plate.size > MOST_RECORDED:
            return False
        evaluate = self.script.model.evaluator(plate).at_members
        for node, is_needed in needed_at(expr, evaluate).items():
            if node.is_data and isinstance(node, e.Column | e.IndexMap | e.Lookup):
                is_lacking = evaluate(node) < 0 if isinstance(node, e.IndexMap) else np.isnan(evaluate(node))
                if np.any(is_lacking & is_needed):
                    return False
        return True

    def _positions(self, at: e.IndexMap, plate: Plate) -> np.ndarray:
        return self.script.model.evaluator(plate).at_members(at)

    def _gather(self, value: Code, at: e.IndexMap, plate: Plate, states: np.ndarray | None = None) -> Code:
        if at.plate.is_single or not value.varies or (states is not None and states.shape[-1] == 1):
            return value
        if at.is_own and self.script.canonical(self.script.model.plates[at.plate]) is plate:
            return value
        positions = self.code(at, plate)
        return value.at(positions) if states is None else value.then(f"[..., {self.spread(positions, plate)}]")

    def _data(self, expr: Expr, plate: Plate) -> Code:
        """A column; or a lag, a summary or an index, which keeps the values that these data give it."""
        is_own = isinstance(expr, e.IndexMap) and expr.is_own and expr.plate == plate.key
        if type(plate) is Part and (members := self.script.members.get(plate)):
            return members if is_own else self.code(expr, plate.whole).at(members)
        if type(plate) is Part and isinstance(expr, e.Column):
            members = self.script.constant(f"{self.script.part_name(plate)}_members", plate.members)
            return self.code(expr, plate.whole).at(members)
        values = self.script.model.evaluator(plate).at_members(expr)
        if isinstance(expr, e.Column) and expr.way is As.LEVEL:
            self.script.classes[expr.name] = self.script.model.columns.labels(expr.name)
        if isinstance(expr, e.IndexMap):
            values = np.maximum(values, 0).astype(np.int64)  # what leads nowhere is not read
            if not expr.uses or plate.key.is_single:
                return literal(values[0])
        else:
            # PyMC takes no blanks. Nothing rests on them, and a real value keeps the unused arithmetic finite.
            is_blank = np.isnan(values)
            values = np.where(is_blank, 1.0 if is_blank.all() else values[np.argmin(is_blank)], values)
            if isinstance(expr, e.Column) and expr.way in (As.LEVEL, As.ENTRY, As.ROW, As.GAP):
                values = values.astype(np.int64)
        return self.data("members" if is_own and type(plate) is Part else name_of(expr), values, plate, expr)

    def data(self, wanted: str, values: np.ndarray, plate: Plate, source: Expr) -> Code:
        if type(plate) is Part:  # and not its subclass, the entries of a function, which are a plate of their own
            return self._picked(self.script.constant(f"{self.script.part_name(plate)}_{wanted}", values), plate)
        return self.script.column(wanted, values, plate, source=source)

    def _dot(self, dot: e.Dot, plate: Plate) -> Code:
        script, weights = self.script, self.values[dot.name]
        if len(dot.args) <= MOST_LISTED_TERMS or type(plate) is Part or plate.key.is_single:
            terms = [self.code(term, plate) for term in dot.args]
            varies = any(term.varies for term in terms)
            matrix = call("pt.stack", listed([self.spread(term, plate) if varies else term for term in terms]), axis=-1)
        else:
            columns = np.stack([script.model.evaluator(plate).at_members(term) for term in dot.args], axis=-1)
            entries = script.dimension(script.model.plate_of(dot.name))
            columns = np.where(np.isnan(columns), 0.0, columns)
            matrix = script.column(f"{dot.name}_columns", columns, plate, entries, source=dot)
        return replace(binary("@", matrix, weights), varies=matrix.varies)

    def _reduce(self, node: e.Reduce) -> Code:
        model = self.script.model
        members = model.evaluator().selection(node).members
        plate = self.script.canonical(model.plates[node.plate])
        if chosen := self._chosen(node, plate, members):
            plate = Part(plate.key, plate, members)
            self.script.members[plate] = chosen
        elif len(members) < plate.size:
            plate = Part(plate.key, plate, members)
        body = self.spread(self.code(node.body, plate).number, plate)
        if plate.key.is_single:
            body = call("pt.atleast_1d", body)
        uncertain = {}
        if node.condition and not node.condition.is_data:
            uncertain["where"] = self.spread(self.code(node.condition, plate), plate)
        if node.by.plate.is_single and not uncertain:
            return body.then(OF_ALL_MEMBERS[node.function], varies=False)
        groups, by = self.spread(self.code(node.by, plate), plate), model.plates[node.by.plate]
        reduced = replace(call(f"{node.function}_by", body, groups, self.length(by), **uncertain), varies=True)
        return reduced.at(literal(0)) if by.key.is_single else reduced

    def _chosen(self, node: e.Reduce, plate: Plate, members: np.ndarray) -> Code | None:
        """The members that meet a condition of the data, in whatever data are set. None if others are left out too."""
        if not (node.condition and node.condition.is_data and node.condition.uses) or plate.key.is_single:
            return None
        is_met = self.script.model.evaluator(plate).at_members(node.condition)
        if np.isnan(is_met).any() or not np.array_equal(np.flatnonzero(is_met), members):
            return None
        if self.outer:
            return self.outer._chosen(node, plate, members)
        return self.named("chosen", self.spread(self.code(node.condition, plate), plate).then(".nonzero()[0]"))
