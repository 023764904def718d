"""Keeps an impossible state from spoiling a sum over states.

If one state makes an argument invalid, PyMC refuses all of them. If one puts a chance at exactly 0 or 1, its gradient
is 0/0. So such arguments are replaced, and only their own state is ruled out.
"""

from dataclasses import field, replace
from functools import cache, reduce
from itertools import product

import numpy as np

from bayesmodels.arrays import Array, is_known
from bayesmodels.catalog import FUNCTIONS, Family
from bayesmodels.catalog.bounded import Uniform
from bayesmodels.catalog.counts import DiscreteUniform, Hypergeometric
from bayesmodels.catalog.domains import Domain
from bayesmodels.model import expr as e
from bayesmodels.model.plates import Plate
from bayesmodels.records import frozen
from bayesmodels.translation.code import Code, binary, call
from bayesmodels.translation.expressions import Writer

MONOTONE = ("+", "-", "*", "negative", "min", "max", "exp", "sqrt", "inv_logit", "inv_probit", "inv_cloglog")
"""In each argument, so that their extremes lie at the corners."""
HUGE = 1e100
"""Stands for infinity, whose product with 0 would be no number."""
ANY = (-HUGE, HUGE)


@frozen()
class Guards:
    conditions: list[Code] = field(default_factory=list)

    def within(self, domain: Domain, code: Code, expr: e.Expr, writer: Writer, plate: Plate) -> Code:
        if np.isinf(domain.lower) or code.value is not None:
            return code
        if not np.all(replace(domain, whole=False).holds(np.array(_span(expr, writer, plate)))):
            code = writer.named("argument", code)
            tests = [binary(">=" if domain.closed else ">", code, domain.lower)]
            tests += [binary("<=", code, domain.upper)] if np.isfinite(domain.upper) else []
            self.conditions.append(is_valid := _all(tests))
            code = call("pt.where", is_valid, code, 1)
        if domain.whole or not domain.closed:
            return code
        return call("steady", code, domain.lower, *([domain.upper] if np.isfinite(domain.upper) else []))

    def related(self, family: type[Family], arguments: dict[str, Code]) -> dict[str, Code]:
        """For arguments that bound each other."""
        if family is Hypergeometric:
            least = call("pt.maximum", arguments["marked"], arguments["drawn"])
            self.conditions.append(binary(">=", arguments["total"], least))
            return arguments | {"total": call("pt.maximum", arguments["total"], least)}
        if family in (Uniform, DiscreteUniform) and "lower" in arguments:
            lower, upper = arguments["lower"], arguments["upper"]
            self.conditions.append(is_valid := binary("<" if family is Uniform else "<=", lower, upper))
            return arguments | {"upper": call("pt.where", is_valid, upper, lower + 1)}
        return arguments

    def applied_to(self, logp: Code) -> Code:
        return call("pt.where", _all(self.conditions), logp, -np.inf) if self.conditions else logp


def _all(tests: list[Code]) -> Code:
    return reduce(lambda left, right: binary("&", left, right), tests)


def _span(root: e.Expr, writer: Writer, plate: Plate) -> tuple[float, float]:
    """Bounds that hold whatever the unknowns are."""
    model = writer.script.model

    @cache
    def span(expr: e.Expr) -> tuple[float, float]:
        if expr.type is e.Type.CONDITION:
            return 0.0, 1.0
        if expr.is_data:
            return _ends(model.evaluator(plate)(expr))
        match expr:
            case e.Named(body):
                return span(body)
            case e.Ref(_, name) if name in writer.states:
                return _ends(writer.states[name])
            case e.Ref(_, name) if not model.unknowns[name].starts:
                prior = model.priors[name]
                lower, upper = (own if is_known(own) else end for own, end in zip(prior.bounds(), ANY))
                lower, upper = _ends(lower)[0], _ends(upper)[1]
                return (1 / HUGE if lower == 0 and not prior.has_atoms else lower), upper
            case e.Apply("where", (_, then, otherwise)):
                return _ends(np.array([span(then), span(otherwise)]))
            case e.Apply(function, args) if function in MONOTONE or (function == "^" and span(args[0])[0] >= 0):
                corners = np.array(list(product(*map(span, args)))).T
                values = FUNCTIONS[function].apply(*corners)
                return ANY if np.isnan(values).any() else _ends(values)
        return ANY

    return span(root)


def _ends(values: Array) -> tuple[float, float]:
    known = np.clip(np.asarray(values)[~np.isnan(values)], *ANY)
    return (float(known.min()), float(known.max())) if known.size else ANY
