"""Matches a call such as `Gamma(mean=mu, shape=k)` to a catalog entry and its arguments."""

import math
from collections.abc import Callable
from dataclasses import replace

from bayesmodels.catalog import FAMILIES, Family, elicit
from bayesmodels.catalog.composite import Censored, Truncated
from bayesmodels.catalog.domains import LAW, LAWS, NUMBERS, REAL, Domain
from bayesmodels.catalog.joint import ProcessFamily
from bayesmodels.catalog.positive import Half
from bayesmodels.catalog.real import Normal
from bayesmodels.errors import InputError, Problems, listing, suggest
from bayesmodels.frontend.scope import origin_of
from bayesmodels.language import habits, syntax
from bayesmodels.language.syntax import Call, Node
from bayesmodels.language.text import to_text
from bayesmodels.model.expr import Const, Expr, Items, Law, unwrap

BOUNDS = ("lower", "upper")
LIMITS = {"left_at": "left", "right_at": "right"}
"""Of Censored, for simulations; each with its side."""
type Resolve = Callable[[Node, Domain, str], Expr]


def squeezed(name: str) -> str:
    return name.replace("_", "").replace(".", "").lower()


_BY_NAME = {squeezed(name): family for family in FAMILIES.values() for name in (family.name, *family.other_names)}


def find_family(name: str) -> type[Family] | None:
    return _BY_NAME.get(squeezed(habits.SAME_EVERYWHERE.get(name, name)))


def process_in(node: Node) -> type[ProcessFamily] | None:
    family = find_family(node.name) if isinstance(node, Call) else None
    return family if family and issubclass(family, ProcessFamily) else None


def is_law(node: Node) -> bool:
    """Whether an override's value is a distribution, not a number."""
    return isinstance(node, Call) and (bool(find_family(node.name)) or node.name[0].isupper() or node.name == "dnorm")


def with_named_arguments(node: Node) -> Node:
    """The call with the catalog's names for its family and arguments, as output echoes it."""
    if isinstance(node, syntax.Vector):
        return replace(node, items=tuple(map(with_named_arguments, node.items)))
    if isinstance(node, Call) and squeezed(node.name) == "between":
        return syntax.with_children(node, with_named_arguments)
    if not isinstance(node, Call) or not (find_family(node.name) or node.name in ("N", "dnorm")):
        return node
    if process := process_in(node):
        return replace(node, name=process.name)
    family, given = bind(node)
    nested = {name for name, domain in family.parameters.items() if domain in (LAW, LAWS)}
    keywords = tuple((name, with_named_arguments(arg) if name in nested else arg) for name, arg in given.items())
    return Call(family.name, (), keywords, where=node.where)


def bind(call: Node) -> tuple[type[Family], dict[str, Node]]:
    if not isinstance(call, Call):
        fix = "Write one such as Normal(0, 1). To define a name use `=`; for a fixed number use `constants`."
        raise InputError(f"`{to_text(call)}` is not a distribution.", fix, call.where)
    family, args = _family(call), call.args
    if issubclass(family, ProcessFamily):
        what = f"{family.name} is a whole prior: it is not for an outcome or a chain, nor a part of another."
        left = "f" if family.is_function else "u[group]"
        fix = f"Write `{left} ~ {family.calls[0]}` with a name that is no column, and use that name in a predictor."
        raise InputError(what, fix, call.where)
    if issubclass(family, Half) and len(args) == len(family.parameters) + 1 and args[-2] == syntax.Number(0):
        args = (*args[:-2], args[-1])  # HalfNormal(0, 1)
    if len(args) > len(family.parameters):
        raise InputError(f"{family.name} is given too many arguments.", usage(family), call.where)
    given = dict(zip(family.parameters, args))
    known = {*family.parameters, *(name for form in family.forms for name in form), *BOUNDS}
    known |= {"between", "mass", "mean", "sd"} if elicit.can_elicit(family) else set()
    known |= set(LIMITS) if family is Censored else set()
    for written, value in call.keywords:
        name = written if written in known else family.aliases.get(written, written)
        if name not in known:
            fix = f"{suggest(written, known)} {usage(family)}".strip()
            raise InputError(f"{family.name} has no argument `{written}`.", fix, call.where)
        if name in given:
            raise InputError(f"{family.name} is given `{name}` twice.", usage(family), call.where)
        given[name] = value
    return family, given


def _family(call: Call) -> type[Family]:
    shown = [to_text(arg) for arg in call.args]
    if call.name in ("N", "dnorm"):
        if len(shown) != 2 or call.args[1] == syntax.Number(1):
            return Normal
        other = "precision" if call.name == "dnorm" else "var"
        fix = f"Write Normal({shown[0]}, sd={shown[1]}) or Normal({shown[0]}, {other}={shown[1]})."
        raise InputError(
            f"the second argument of `{call.name}` means different things in different books.", fix, call.where
        )
    if family := find_family(call.name):
        return family
    if squeezed(call.name) in ("multinomial", "between"):
        fix = "Write it as (a, b, c) ~ Multinomial(p), or (low, high) ~ Between(...)."
        raise InputError(f"{call.name} is a whole statement's distribution, of several columns.", fix, call.where)
    fix = suggest(call.name, [*FAMILIES, "MvNormal", "LKJ", "Dirichlet", "Multinomial", "Between"], "distributions")
    if spelling := habits.R_DISTRIBUTIONS.get(call.name):
        fix = f"Write {spelling}, and mind the order and meaning of its arguments."
    elif squeezed(call.name).startswith("truncated"):
        fix = "Truncate with `lower=` and `upper=`, as in Normal(0, 1, lower=0)."
    raise InputError(f"`{call.name}` is not a distribution.", fix, call.where)


def usage(family: type[Family]) -> str:
    if issubclass(family, ProcessFamily):
        return f"Write {' or '.join(family.calls)}."
    by_name = ([f"{name}=..." for name in form] for form in family.forms)  # unnamed, they would be the parameters
    calls = (f"{family.name}({', '.join(arguments)})" for arguments in (family.parameters, *by_name))
    return f"Write {' or '.join(calls)}."


def resolve_law(call: Node, resolve: Resolve) -> Law:
    family, given = bind(call)
    assert isinstance(call, Call)
    _refuse_other_order(family, given, call)
    problems = Problems()
    arguments: dict[str, Expr] = {}
    for name, node in given.items():
        with problems.gathering(node.where):
            domain = NUMBERS if name in ("between", "logits") else family.parameters.get(name, REAL)
            arguments[name] = _argument(node, domain, name, resolve)
    if len(arguments) < len(given):
        raise InputError(problems.found)
    bounds = {name: arguments.pop(name) for name in BOUNDS if name in arguments and name not in family.parameters}
    limits = {name: checked_limit(arguments.pop(name)) for name in LIMITS if name in arguments}
    try:
        law = replace(_complete(family, arguments, bounds, call), limits=limits)
    except InputError as error:
        raise error.at(call.where) from None
    if bounds and family is Censored:  # it is the value that is cut off, before it is recorded
        return replace(law, arguments={**law.arguments, "dist": _truncated(law.arguments["dist"], bounds, call)})
    return _truncated(law, bounds, call) if bounds else law


def _truncated(law: Expr, bounds: dict[str, Expr], call: Call) -> Law:
    return Law(
        Truncated, {"dist": law, "lower": Const(-math.inf), "upper": Const(math.inf)} | bounds, origin=origin_of(call)
    )


def checked_limit(limit: Expr) -> Expr:
    if not limit.is_data:
        raise limit.error("a limit is a part of the design, so it can hold no unknown.", "Give a number or a column.")
    return limit


def _refuse_other_order(family: type[Family], given: dict[str, Node], call: Call) -> None:
    inner = [name for name, node in given.items() if isinstance(node, Call) and find_family(node.name)]
    if inner and "dist" in family.parameters and "dist" not in inner:
        raise InputError(f"{family.name} takes its arguments in another order.", usage(family), call.where)


def _argument(node: Node, domain: Domain, role: str, resolve: Resolve) -> Expr:
    if domain is LAW:
        return resolve_law(node, resolve)
    if domain is not LAWS:
        return resolve(node, domain, role)
    if not isinstance(node, syntax.Vector) or len(node.items) < 2:
        raise InputError("a list of two or more distributions is wanted here.", "Write [Normal(m1, s), Normal(m2, s)].")
    return Items(tuple(resolve_law(item, resolve) for item in node.items), origin=origin_of(node))


def _complete(family: type[Family], arguments: dict[str, Expr], bounds: dict[str, Expr], call: Call) -> Law:
    names = set(arguments)
    if form := next((form for form in family.forms if set(form) == names), None):
        return Law(family, arguments, form, origin=origin_of(call))
    if family.parameters.keys() - family.defaults.keys() <= names <= family.parameters.keys():
        lengths = {len(value.args) for value in map(unwrap, arguments.values()) if isinstance(value, Items)}
        if len(lengths) > 1:
            raise InputError(f"the lists given to {family.name} differ in length.", "Give each one entry per option.")
        if family is Censored and len(names) == 1:
            raise InputError("Censored needs `left=` or `right=`.", "Give the condition that marks a censored row.")
        for name, argument in arguments.items():
            domain = family.parameters[name]
            if argument.constant is not None and not domain.lower <= argument.constant <= domain.upper:
                what = f"the `{name}` of {family.name} must be {domain.words}, not {argument.constant:g}."
                raise InputError(what, usage(family), argument.where)
        return Law(family, arguments, origin=origin_of(call))
    if names - {"mass"} == {"between"}:
        ends = unwrap(arguments["between"]).inline
        if len(ends) != 2:
            raise InputError("`between` takes two numbers.", "Write between=[20, 80].")
        mass = _fixed(arguments.get("mass", Const(elicit.DEFAULT_MASS)))
        limits = _fixed(bounds.get("lower", Const(-math.inf))), _fixed(bounds.get("upper", Const(math.inf)))
        found = elicit.from_interval(family, _fixed(ends[0]), _fixed(ends[1]), mass, limits)
    elif names == {"mean", "sd"}:
        found = elicit.from_moments(family, _fixed(arguments["mean"]), _fixed(arguments["sd"]))
    else:
        raise InputError(f"{family.name} cannot be made from {listing(arguments) or 'no arguments'}.", usage(family))
    return Law(family, {name: Const(value) for name, value in found.items()}, origin=origin_of(call))


def _fixed(expr: Expr) -> float:
    if expr.constant is None:
        raise expr.error(f"`{expr.text}` must be a fixed number here.", "Or give the family's own parameters.")
    return expr.constant
