"""Writes a law as a PyMC distribution, by the `pymc` lines of its catalog entry."""

import ast
from dataclasses import field, replace

import numpy as np

from bayesmodels.catalog import Family
from bayesmodels.catalog.bounded import Beta, Uniform, VonMises
from bayesmodels.catalog.choices import Categorical, Choice, Listed, Ordered
from bayesmodels.catalog.composite import (
    Between,
    Censored,
    Hurdle,
    Mixture,
    Multinomial,
    Rescaled,
    Truncated,
    ZeroInflated,
)
from bayesmodels.catalog.counts import BetaBinomial, Hypergeometric
from bayesmodels.catalog.domains import LAW, LAWS, NON_NEGATIVE, NUMBERS, REAL, Domain
from bayesmodels.catalog.positive import Gamma, HalfFlat, HalfStudentT
from bayesmodels.catalog.real import Flat, SkewNormal
from bayesmodels.model.expr import Column, Const, Expr, Items, Law, apply, laws_in, unwrap
from bayesmodels.model.plates import Plate
from bayesmodels.records import frozen
from bayesmodels.translation.code import Code, as_code, call, listed, literal, quoted
from bayesmodels.translation.expressions import CALLS, Writer
from bayesmodels.translation.guards import Guards
from bayesmodels.translation.script import helpers
from bayesmodels.translation.surveys import ends

WITH_ZEROS = {
    ZeroInflated: {name: f"ZeroInflated{name}" for name in ("Poisson", "Binomial", "NegativeBinomial")},
    Hurdle: {name: f"Hurdle{name}" for name in ("Poisson", "NegativeBinomial", "Gamma", "LogNormal")},
}
"""The pairs that PyMC has under one name."""
NORMAL_ON_SCALE = {"log": "LogNormal", "logit": "LogitNormal"}
ONE_TAIL_AT_A_TIME = (BetaBinomial, Hypergeometric)
"""PyMC has their tail areas only at a single value."""


@frozen()
class Dist:
    name: str
    """A class of PyMC's; or in lower case, the stem of some functions among the helpers."""
    arguments: dict[str, Code]
    options: list[float] | None = None
    """If it gives a position from 0, the value that each stands for."""

    @property
    def is_native(self) -> bool:
        return self.name[0].isupper()

    def _call(self, method: str, *name: Code, **keywords: Code) -> Code:
        if self.is_native:
            return call(f"pm.{self.name}{method}", *name, **self.arguments, **keywords)
        roles = (role for role in ("dist", "logp", "logcdf", "support_point") if f"{self.name}_{role}" in helpers())
        functions = {role: Code(f"{self.name}_{role}") for role in roles}
        title = quoted(self.name.title().replace("_", ""))
        return call(
            f"pm.CustomDist{method}", *name, *self.arguments.values(), **functions, class_name=title, **keywords
        )

    def variable(self, name: Code, **keywords: Code) -> Code:
        if self.name == "OrderedLogistic":  # else it records each row's chance of each class
            keywords["compute_p"] = Code("False")
        return self._call("", name, **keywords)

    def unnamed(self, shape: Code | None = None) -> Code:
        return self._call(".dist") if shape is None else replace(self._call(".dist", shape=shape), varies=True)

    def value_at(self, position: Code) -> Code:
        if self.options is None:
            return position
        if are_consecutive(self.options):
            return position + self.options[0]
        return replace(call("pt.as_tensor", listed(self.options)), varies=True).at(position)


def are_consecutive(options: list[float]) -> bool:
    return float(options[0]).is_integer() and bool(np.all(np.diff(options) == 1))


def is_count(law: Law) -> bool:
    """Whether its values are whole numbers, which PyMC holds as integers."""
    parts = laws_in(law, inline_only=True)
    return all(part.family.support.whole for part in parts if isinstance(part.family.support, Domain))


def is_discrete(law: Law) -> bool:
    if (inner := law.inner).family is Mixture:
        return all(map(is_discrete, _parts(inner)))
    return issubclass(inner.family, Listed) or inner.family.support.whole


def is_whole(law: Law) -> bool:
    """A count, or a choice among whole numbers. PyMC takes any other law for continuous."""
    if (inner := law.inner).family is Mixture:
        return all(map(is_whole, _parts(inner)))
    return is_count(inner) or all(float(option).is_integer() for option in options_of(inner) or [np.nan])


def options_of(law: Law) -> list[float] | None:
    """The values of a law that PyMC has as a choice of positions."""
    if law.family is Choice:
        values = [item.constant for item in unwrap(law.arguments["values"]).inline]
        return None if None in values else [float(value or 0) for value in values]
    if law.family not in (Categorical, Ordered):
        return None
    entries = next(unwrap(argument) for argument in law.arguments.values() if isinstance(unwrap(argument), Items))
    count = len(entries.inline) + (law.family is Ordered)
    return list(law.fixed.get("classes") or range(1, count + 1))


@frozen()
class Laws:
    writer: Writer
    plate: Plate
    is_drawn: bool = True
    """Else only its density is wanted, perhaps over states. PyMC's mixtures do not broadcast over those."""
    recorded: Code | None = None
    """For an outcome, what was observed."""
    guards: Guards = field(default_factory=Guards)

    @property
    def shape(self) -> Code | None:
        return self.writer.length(self.plate) if self.is_drawn and not self.plate.key.is_single else None

    def draw(self, law: Law, name: Code | None = None) -> Code:
        """A hidden state needs its `name`, without which PyMC cannot print what rests on it."""
        dist = self.dist(law, by_position=options_of(law) is not None)
        draws = dist.unnamed(self.shape)
        return dist.value_at(call("hidden", name, draws) if name else draws)

    def log_density(self, law: Law, value: Code, is_position: bool = False) -> Code:
        if law.fixed.get("position"):  # a Multinomial's first class has the whole row's density
            return call("elsewhere", value.then("[:, 0]"))
        dist = self.dist(law)
        if law.family is Multinomial:
            return self.guards.applied_to(call("multinomial_logp", value, call("pt.as_tensor", dist.arguments["p"])))
        if dist.name != "choice":
            return self.guards.applied_to(call("pm.logp", dist.unnamed(), value))
        # PyMC's Categorical forgets which axes have length 1, and so would not broadcast over states.
        values = listed(range(len(options_of(law) or ()))) if is_position else dist.arguments["values"]
        return self.guards.applied_to(call("choice_logp", value, values, dist.arguments["p"]))

    def dist(self, law: Law, by_position: bool = False) -> Dist:
        family = law.family
        if family in (Choice, Categorical, Ordered):
            return self._listed(law, by_position)
        if family is Truncated:
            return self._truncated(law)
        if family is Censored:
            return self._censored(law)
        if family is Between:
            dist = self._with_tails(_inner(law), "interval-censored")
            return Dist("between", {"dist": dist.unnamed(self.shape), **ends(self.writer.script, law, self.plate)})
        if family is Multinomial:
            trial = law.arguments["trial"]
            assert isinstance(trial, Law)
            is_sum = not isinstance(unwrap(law.arguments["n"]), Column)
            total = self.recorded.then(".sum(axis=-1)") if self.recorded and is_sum else self._argument(law, "n")
            return _by_catalog(law, {"n": total, "trial": self.dist(trial).arguments["p"]})
        if family is Mixture and not (self.is_drawn and (is_whole(law) or not any(map(is_discrete, _parts(law))))):
            parts = {f"dist_{k}": self.dist(part).unnamed(self.shape) for k, part in enumerate(_parts(law))}
            return Dist("mixture", {"w": self._argument(law, "weights"), **parts})
        if family is Rescaled and (censored := _inner(law)).family is Censored:  # a tail area takes no Jacobian
            rescaled = replace(law, arguments={"dist": _inner(censored)})
            return self._censored(replace(censored, arguments={**censored.arguments, "dist": rescaled}))
        if family is Rescaled:
            recorded = self.recorded and call(CALLS[law.fixed["scale"]], self.recorded)
            return self._rescaled(law, replace(self, recorded=recorded).dist(_inner(law)))
        if self.is_drawn and family in WITH_ZEROS and (name := WITH_ZEROS[family].get(_inner(law).family.name)):
            return Dist(name, {"psi": 1 - self._argument(law, "p_zero"), **self.dist(_inner(law)).arguments})
        if family is ZeroInflated and not is_discrete(law):  # a continuous law gives no 0 of its own
            law = replace(law, family=Hurdle)
        if family is Hurdle and is_discrete(law):
            nonzero = Law(Truncated, {"dist": _inner(law), "lower": Const(1), "upper": Const(np.inf)})
            law = replace(law, arguments={**law.arguments, "dist": nonzero})
        arguments = {name: self._argument(law, name) for name in law.arguments}
        arguments = self.guards.related(family, arguments) if self._is_summed(law) else arguments
        if family is VonMises:
            return Dist("von_mises", arguments | {"start": as_code(law.fixed.get("start", arguments["mean"] - np.pi))})
        if family is Uniform and any(np.isinf(own.value or 0) for own in arguments.values()):
            return Dist("flat", {name: arguments[name] for name in family.parameters})
        if family is Beta and not law.form and any(own.value == 0 for own in arguments.values()):
            return Dist("improper_beta", {name: arguments[name] for name in family.parameters})
        return _by_catalog(law, arguments)

    def _rescaled(self, law: Law, inner: Dist) -> Dist:
        scale = law.fixed["scale"]
        if inner.name == "Normal" and scale in NORMAL_ON_SCALE:
            return replace(inner, name=NORMAL_ON_SCALE[scale])
        return Dist(f"{scale}_scale", {"dist": inner.unnamed(self.shape)})

    def _is_summed(self, expr: Expr) -> bool:
        return not expr.unknowns.isdisjoint(self.writer.states)

    def _argument(self, law: Law, name: str) -> Code:
        expr, domain = law.arguments[name], law.family.parameters.get(name, REAL)
        if domain is LAW:
            return self.dist(_inner(law)).unnamed(self.shape)
        if domain is LAWS:
            return listed([self.dist(part).unnamed(self.shape) for part in _parts(law)])
        if domain is NUMBERS and name in ("p", "weights"):
            return self._shares(expr)
        if isinstance(unwrap(expr), Items):
            return self.writer.stacked(self.writer.items(expr, self.plate))
        code = self.writer.code(expr, self.plate).number
        if self._is_summed(expr):
            code = self.guards.within(domain, code, expr, self.writer, self.plate)
        return code.then(".astype(int)") if domain.whole and code.value is None and self.is_drawn else code

    def _shares(self, expr: Expr) -> Code:
        items = self.writer.items(expr, self.plate)
        if all(item.value is not None for item in items):
            total = sum(item.value or 0 for item in items)
            return listed(items if np.isclose(total, 1, rtol=1e-12) else [item / total for item in items])
        if self._is_summed(expr):
            parts = zip(items, unwrap(expr).inline)
            items = [self.guards.within(NON_NEGATIVE, *part, self.writer, self.plate) for part in parts]
        whole = self.writer.stacked(items)
        return whole if whole.text in self.writer.script.shares else call("shares", whole)

    def _listed(self, law: Law, by_position: bool) -> Dist:
        arguments = {name: self._argument(law, name) for name in law.arguments}
        values = arguments.pop("values", None)
        if law.family is Choice and "weights" not in arguments:
            count = len(unwrap(law.arguments["values"]).inline)
            arguments["weights"] = Code(f"np.full({count}, 1 / {count})")
        dist = replace(_by_catalog(law, arguments), options=options_of(law))
        if by_position:
            return dist
        if law.family is Ordered:
            chances = call("pm.OrderedLogistic.compute_p", **dist.arguments)
        else:
            chances = dist.arguments.get("p") or call("pm.math.softmax", dist.arguments["logit_p"], axis=-1)
        return Dist("choice", {"values": values or listed(dist.options or []), "p": chances})

    def _with_tails(self, law: Law, what: str) -> Dist:
        """PyMC cuts off only a distribution whose tail areas it has."""
        if law.family is Rescaled:
            return self._rescaled(law, self._with_tails(_inner(law), what))
        dist = self.dist(law)
        if law.family is HalfStudentT:
            return Dist("Truncated", {"dist": Dist("StudentT", dist.arguments).unnamed(), "lower": literal(0)})
        if law.family is Gamma and what != "truncated":
            arguments = {name: self._argument(law, name) for name in law.arguments}
            arguments = _as_parameters(law, arguments)
            return Dist("gamma", {name: arguments[name] for name in Gamma.parameters})
        if law.family is SkewNormal:
            return Dist("skew_normal", dist.arguments)
        is_lacking = what == "truncated" and issubclass(law.family, Mixture | ZeroInflated)
        is_lacking |= law.family in ONE_TAIL_AT_A_TIME and not self.plate.key.is_single
        is_lacking |= is_discrete(law) and not is_whole(law)  # a value on the bound would be lost
        if is_lacking or not (dist.is_native or f"{dist.name}_logcdf" in helpers()):
            raise law.error(f"PyMC has no {what} {law.family.name}.", "Fit the model with bayesmodels.")
        return dist

    def _truncated(self, law: Law) -> Dist:
        inner, lower, upper = _inner(law), self._argument(law, "lower"), self._argument(law, "upper")
        if inner.family is Truncated:  # PyMC cannot cut off twice
            tighter = {"lower": "max", "upper": "min"}
            limits = {end: apply(pick, law.arguments[end], inner.arguments[end]) for end, pick in tighter.items()}
            return self._truncated(replace(inner, arguments={**inner.arguments, **limits}))
        if inner.family in (HalfStudentT, HalfFlat):
            lower = call("pt.maximum", lower, 0) if lower.value is None else literal(max(lower.value, 0))
        if issubclass(inner.family, Flat):
            is_proper = not any(np.isinf(bound.value or 0) for bound in (lower, upper))
            return Dist("Uniform" if is_proper else "flat", {"lower": lower, "upper": upper})
        dist = self._with_tails(inner, "truncated")
        bounds = {name: own for name, own in (("lower", lower), ("upper", upper)) if not np.isinf(own.value or 0)}
        if dist.name == "Normal":
            return Dist("TruncatedNormal", dist.arguments | bounds)
        if is_whole(inner):
            rounding = {"lower": np.ceil, "upper": np.floor}
            bounds = {name: rounding[name](own) for name, own in bounds.items()}
        whole = dist.arguments["dist"] if inner.family is HalfStudentT else dist.unnamed(self._shape_for(dist))
        return Dist("Truncated", {"dist": whole, **bounds})

    def _shape_for(self, dist: Dist) -> Code | None:
        """PyMC resizes its own distributions."""
        return None if dist.is_native else self.shape

    def _censored(self, law: Law) -> Dist:
        """As in any PyMC model, a censored row's bound is what was recorded there."""
        if (recorded := self.recorded) is None:
            raise law.error("in PyMC, only an outcome can be censored.", "Fit the model with bayesmodels.")
        dist, bounds = self._with_tails(_inner(law), "censored"), {}
        for side, bound, beyond in (("left", "lower", -np.inf), ("right", "upper", np.inf)):
            if side in law.arguments:
                bounds[bound] = call("pt.where", self.writer.code(law.arguments[side], self.plate), recorded, beyond)
        return Dist("Censored", {"dist": dist.unnamed(self._shape_for(dist)), **bounds})


def _inner(law: Law) -> Law:
    inner = law.arguments["dist"]
    assert isinstance(inner, Law)
    return inner


def _parts(mixture: Law) -> list[Law]:
    return [part for part in mixture.arguments["dists"].inline if isinstance(part, Law)]


def _by_catalog(law: Law, arguments: dict[str, Code]) -> Dist:
    if not (spellings := _spellings(law.family)):
        raise law.error(f"{law.family.name} cannot be written in PyMC.", "Fit the model with bayesmodels.")
    direct = (own for own in spellings if {role for role in own[1].values() if isinstance(role, str)} == set(arguments))
    if (found := next(direct, None)) is None:
        found, arguments = spellings[0], _as_parameters(law, arguments)
    name, roles = found
    return Dist(name, {key: as_code(arguments[role] if isinstance(role, str) else role) for key, role in roles.items()})


def _as_parameters(law: Law, arguments: dict[str, Code]) -> dict[str, Code]:
    return law.family.forms[law.form](**arguments) if law.form else law.family.defaults | arguments


def _spellings(family: type[Family]) -> list[tuple[str, dict[str, str | float]]]:
    """Each name, with the argument of ours or the number that each of its arguments takes."""
    found = []
    for text in vars(family).get("pymc", []):  # not a parent's, which is another law
        node = ast.parse(text, mode="eval").body
        assert isinstance(node, ast.Call)
        given = {ast.unparse(own): own for own in node.args} | {str(own.arg): own.value for own in node.keywords}
        roles = {key: own.id if isinstance(own, ast.Name) else ast.literal_eval(own) for key, own in given.items()}
        found.append((ast.unparse(node.func), roles))
    return found
