"""Refuses an unnamed argument of a distribution that is evidently meant as another, as in `Gamma(shape, scale)`."""

import re
from collections.abc import Iterator, Set
from contextlib import suppress

from bayesmodels.catalog import Family
from bayesmodels.catalog.bounded import Beta
from bayesmodels.catalog.composite import Censored
from bayesmodels.catalog.counts import BetaBinomial, NegativeBinomial
from bayesmodels.catalog.domains import REAL
from bayesmodels.catalog.functions import OTHER_NAMES
from bayesmodels.catalog.positive import Gamma, HalfNormal, InverseGamma, LogLogistic, LogNormal, Weibull
from bayesmodels.catalog.real import Cauchy, Laplace, Logistic, Normal, StudentT
from bayesmodels.errors import InputError
from bayesmodels.frontend.declarations import Declarations, mentioned
from bayesmodels.frontend.laws import bind, find_family, usage
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Binary, Call, Index, Name, Node, Number, Statement, Unary
from bayesmodels.language.text import to_text

TELLING_NAMES = ("mean", "shape", "scale", "rate", "df", "mu", "sigma", "nu")
"""Others, such as `tau` and `b`, mean different things to different people."""
SQUARES = {2.0: "variance", -2.0: "precision"}
NAMES_OF_SQUARES = {"var": 2.0, "variance": 2.0, "vi": 2.0, "prec": -2.0, "precision": -2.0}
VAGUE = 0.1
"""At or below this, `tau ~ Gamma(e, e)` is the prior that BUGS gives a precision."""
END_WITH_AN_SD = (Normal, LogNormal, HalfNormal, StudentT, Cauchy, Laplace, Logistic)
WITH_A_CHANCE = {
    Beta: "For a mean of p, write Beta(mean=p, n=phi).",
    BetaBinomial: "For a mean share of p, write BetaBinomial(n, p * phi, (1 - p) * phi).",
    NegativeBinomial: "For the failures before r successes, write NegativeBinomial(r * (1 - p) / p, r).",
}
"""Other books give these a probability as an argument."""
SHAPE_AND_SIZE = {
    StudentT: ("df", "loc"),
    NegativeBinomial: ("shape", "mean"),
    Weibull: ("shape", "scale"),
    LogLogistic: ("shape", "scale"),
}
"""Books differ on the order of these. Gamma is not here, since its shape does grow with time or effort."""
NAMES_OF_SHAPES = re.compile(r"(^|_|log)(shape|slope|disp[a-z]*|nu|ν|dof|df)(?![a-z])")


def check_positions(declarations: Declarations) -> None:
    squares = dict(_named_squares(declarations)) | NAMES_OF_SQUARES
    for statement in (own for own in declarations.written if own.relation == "~"):
        for call, family, given in _laws_in(statement.right):
            with declarations.problems.gathering(call.where):
                if call.name == "neg_binomial":
                    what = "Stan's `neg_binomial` takes a shape and a rate, and the one here a mean and a shape."
                    raise InputError(what, usage(family))
                if family is Censored and len(call.args) == 2 and "right" not in given:
                    _check_side(call.args[1])
                for role, argument in given.items():
                    is_repeated = list(given.values()).count(argument) > 1  # Gamma(shape, shape) has the mean 1
                    if argument in call.args and isinstance(argument, Name | Index) and not is_repeated:
                        _check_chance(family, role, argument, call, declarations)
                        _check_name(family, role, argument, call)
                if family in END_WITH_AN_SD and len(call.args) >= len(family.parameters):
                    _check_sd(family, call, squares, declarations)
                if family in SHAPE_AND_SIZE:
                    _check_shape(family, given, call, declarations)


def _laws_in(node: Node) -> Iterator[tuple[Call, type[Family], dict[str, Node]]]:
    for call in (part for part in syntax.walk(node) if isinstance(part, Call) and part.args):
        with suppress(InputError):  # no distribution, or one whose mistake is told elsewhere
            yield call, *bind(call)


def _if_it_is(role: str, call: Call) -> str:
    """An unnamed argument cannot follow a named one, so all are named."""
    named = ", ".join(f"{name}={to_text(argument)}" for name, argument in bind(call)[1].items())
    return f"If it is the `{role}`, write {call.name}({named})."


def _check_side(mark: Node) -> None:
    """The first mark is `left`, but survival times, which most censored data are, are censored on the right."""
    if not re.search("<|left|below", text := to_text(mark), re.IGNORECASE):
        what = f"`{text}` does not say on which side its rows are censored."
        fix = f"Write right={text} if the true value is at least the recorded one, or else left={text}."
        raise InputError(what, fix)


def _check_name(family: type[Family], role: str, argument: Name | Index, call: Call) -> None:
    meant = family.aliases.get(argument.name, argument.name)
    if argument.name not in TELLING_NAMES or meant == role:
        return
    if family.parameters[role] is REAL and family is not StudentT:  # a leading location may be that of any quantity
        return
    is_rate_of_jags = family is Weibull and meant == "rate"
    if is_rate_of_jags or any(meant in form for form in (family.parameters, *family.forms)):
        what = f"`{to_text(argument)}` stands where {family.name} takes its `{role}`."
        raise InputError(what, f"{usage(family)} {_if_it_is(role, call)}")


def _check_chance(family: type[Family], role: str, given: Name | Index, call: Call, declarations: Declarations) -> None:
    if family in WITH_A_CHANCE and _is_chance(declarations.statements.get(given.name), call):
        what = f"`{to_text(given)}` is a probability, but stands where {family.name} takes its `{role}`."
        raise InputError(what, f"{WITH_A_CHANCE[family]} {_if_it_is(role, call)}")


def _is_chance(statement: Statement | None, user: Call) -> bool:
    match statement:
        case Statement(link="logit" | "probit" | "cloglog"):
            return True
        case Statement(right=Call("Uniform" | "dunif", (Number(0), Number(1)))):
            return True
        case Statement(right=Call(name)):
            return find_family(name) is Beta or OTHER_NAMES.get(name, name) == "inv_logit"
        case Statement(right=Binary("/", Name() as part, Binary("+", one, other))):  # p = r / (r + mu)
            return part in (one, other) and part in user.args
    return False


def _check_shape(family: type[Family], given: dict[str, Node], call: Call, declarations: Declarations) -> None:
    """In `Weibull(exp(a + b * x), k)` the predictor would move the shape, and all rows would have one scale."""
    shape, size = SHAPE_AND_SIZE[family]
    if (
        given.get(shape) not in call.args
        or given.get(size) not in call.args
        or _is_named_for(family, size, given[size])
    ):
        return
    of_shape, of_size = (declarations.through_definitions(mentioned(given[role])) for role in (shape, size))
    if not any(map(declarations.is_unknown, of_shape)) or any(map(NAMES_OF_SHAPES.search, of_shape)):
        return
    is_swapped = _varies(of_shape, declarations) and not _varies(of_size, declarations)
    if family is StudentT:  # JAGS and most books put the degrees of freedom last, as in StudentT(m, s, 4)
        if given[size] == Number(0) or _is_location(given[size], declarations):
            return
        has_unknown_sd = any(map(declarations.is_unknown, of_size)) and not _varies(of_size, declarations)
        is_swapped |= isinstance(given.get("scale"), Number) and has_unknown_sd
        is_swapped |= _is_location(given[shape], declarations)
        may_vary = _has_a_prior(given[shape], declarations) and not isinstance(given.get("scale"), Number)
        is_swapped |= _varies(of_shape, declarations) and not may_vary
    if is_swapped:
        what = f"`{to_text(given[shape])}` looks like the `{size}`, but stands where {family.name} takes its `{shape}`."
        raise InputError(what, f"{usage(family)} {_if_it_is(shape, call)}")


def _is_named_for(family: type[Family], role: str, argument: Node) -> bool:
    return isinstance(argument, Name | Index) and family.aliases.get(argument.name, argument.name) == role


def _varies(names: set[str], declarations: Declarations) -> bool:
    statements = (declarations.statements[name] for name in names & declarations.statements.keys())
    return not names.isdisjoint(declarations.dataset.names) or any(statement.index for statement in statements)


def _has_a_prior(node: Node, declarations: Declarations) -> bool:
    return isinstance(node, Name | Index) and declarations.is_unknown(node.name)


def _is_location(node: Node, declarations: Declarations) -> bool:
    match declarations.statements.get(node.name) if isinstance(node, Name | Index) else None:
        case Statement(link=None, right=Call(law, keywords=keywords)):
            return find_family(law) is Normal and "lower" not in dict(keywords)
    return False


def _check_sd(family: type[Family], call: Call, squares: dict[str, float], declarations: Declarations) -> None:
    *others, sd = call.args
    kind = SQUARES.get(_power_of_an_sd(sd, squares, declarations))
    text, start = to_text(sd), f"{family.name}({''.join(f'{to_text(other)}, ' for other in others)}"
    if isinstance(sd, Binary) and sd.op == "^" and sd.right == Number(2):
        kind, fix = "variance", f"Write {start}{to_text(sd.left)})"
        fix += f" or {start}var={text})." if family is Normal else "."
    else:
        fix = f"Write {start}{kind}={text})." if family is Normal else "Give the standard deviation."
    if kind:
        fix += f" If it is a standard deviation, write {list(family.parameters)[-1]}={text}."
        what = f"{family.name} takes a standard deviation here, but `{text}` looks like a {kind}."
        raise InputError(what, fix, sd.where)


def _power_of_an_sd(node: Node, squares: dict[str, float], declarations: Declarations) -> float:
    """2 for `s^2 / n` and `vi`, and -2 for `n * tau` and `1 / se^2`. In `s * x^2` the sd only grows with `x`."""
    columns = set(declarations.dataset.names)
    match node:
        case Name(name) | Index(name):
            return squares.get(name, 1.0)
        case Binary("/", one, Binary("-", Number(1), Binary("^", _, Number(2)))):  # the variance of an AR(1)
            return _power_of_an_sd(one, squares, declarations)
        case Binary("*" | "/" as op, one, other) if one != other:
            first, second = (_power_of_an_sd(own, squares, declarations) for own in (one, other))
            if first in SQUARES and second not in SQUARES and mentioned(other) <= columns:
                return first
            if second in SQUARES and first not in SQUARES and mentioned(one) <= columns:
                return second if op == "*" else -second
            return 0.0
        case Binary("+", one, other) if any(
            isinstance(own, Name) and squares.get(own.name) == 2 for own in (one, other)
        ):
            return 2.0
        case Call("pow", (Number(), Unary("negative", Number(2)))):  # as in JAGS
            return -2.0
    name, power = _as_power(node, columns | declarations.statements.keys())
    return power * squares.get(name, 1.0)


def _named_squares(declarations: Declarations) -> Iterator[tuple[str, float]]:
    """`tau` is a precision by `tau = pow(sigma, -2)`, by `sigma = 1 / sqrt(tau)`, or by its prior."""
    names = declarations.statements.keys() - declarations.dataset.names
    for statement in (own for own in declarations.written if own.relation == "=" and not own.link):
        name, power = _as_power(statement.right, names | set(declarations.dataset.names))
        if power in SQUARES:
            yield statement.name, power
        elif power and 1 / power in SQUARES and name in names:
            yield name, 1 / power
    for statement in declarations.written:
        match statement.right:
            case Call(law, (Number(shape), Number(rate))) if find_family(law) is Gamma and shape == rate <= VAGUE:
                if statement.name.startswith(("tau", "prec")):
                    yield statement.name, -2.0
            case Call(law) if find_family(law) is InverseGamma and statement.name.endswith(("2", "sq")):
                if f"{statement.name[:-1]}1" not in names:  # beside `sigma1` it is the second sd
                    yield statement.name, 2.0


def _as_power(node: Node, names: Set[str]) -> tuple[str, float]:
    """The one of `names` that `node` is a power of, and that power; or else 0."""
    match node:
        case Name(name) | Index(name) if name in names:
            return name, 1.0
        case Binary("^", base, Number(power)) | Call("pow", (base, Number(power))):
            pass
        case Binary("^", base, Unary("negative", Number(size))) | Call("pow", (base, Unary("negative", Number(size)))):
            power = -size
        case Binary("/", Number(1), base):
            power = -1.0
        case Call("sqrt", (base,)):
            power = 0.5
        case Binary("*", base, other) if base == other:
            power = 2.0
        case Binary("/", base, size) if _as_power(base, names)[1] == 2 and not _as_power(size, names)[1]:
            power = 1.0
        case Binary("+", one, other) if _is_sum_of_squares(node):
            return "", 2.0 if 2 in (_as_power(one, names)[1], _as_power(other, names)[1]) else 0.0
        case _:
            return "", 0.0
    name, inner = _as_power(base, names)
    return name, inner * power


def _is_sum_of_squares(node: Node) -> bool:
    """As the variances `tau^2 + se^2`, `tau^2 + s^2 / n` and `tau^2 + vi` are."""
    match node:
        case Binary("+", one, other):
            return _is_sum_of_squares(one) and _is_sum_of_squares(other)
        case Name() | Binary("^", _, Number(2)) | Binary("/", Binary("^", _, Number(2)), Name() | Number()):
            return True
        case Binary("*", one, other):
            return one == other
    return False
