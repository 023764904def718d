"""Refuses an unnamed argument of a distribution that is evidently meant as another, as in `Gamma(shape, scale)`."""

import re
from collections.abc import Iterator, Set
from contextlib import suppress

from bayesmodels.catalog import Family
from bayesmodels.catalog.composite import Censored
from bayesmodels.catalog.domains import REAL
from bayesmodels.catalog.positive import HalfNormal, LogNormal
from bayesmodels.catalog.real import Normal, StudentT
from bayesmodels.errors import InputError
from bayesmodels.frontend.declarations import Declarations
from bayesmodels.frontend.laws import bind, usage
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Binary, Call, Index, Name, Node, Number, Unary
from bayesmodels.language.text import to_text

TELLING_NAMES = ("mean", "shape", "scale", "rate", "df", "var", "variance", "precision")
"""Others, such as `tau` and `b`, mean different things to different people."""
SQUARES = {2.0: "variance", -2.0: "precision"}
END_WITH_AN_SD = (Normal, LogNormal, HalfNormal, StudentT)


def check_positions(declarations: Declarations) -> None:
    squares = dict(_named_squares(declarations))
    for statement in (own for own in declarations.written if own.relation == "~"):
        for call, family, given in _laws_in(statement.right):
            with declarations.problems.gathering(call.where):
                if call.name == "neg_binomial" and call.args:
                    what = "Stan's `neg_binomial` takes a shape and a rate, and the one here a mean and a shape."
                    raise InputError(what, usage(family))
                if family is Censored and len(call.args) == 2 and "right" not in given:
                    _check_side(call.args[1])
                for role, argument in given.items():
                    is_repeated = list(given.values()).count(argument) > 1  # Gamma(shape, shape) has the mean 1
                    if any(argument is own for own in call.args) and not is_repeated:
                        _check_name(family, role, argument)
                if family in END_WITH_AN_SD and len(call.args) >= len(family.parameters):
                    _check_sd(family, call, squares, declarations)


def _laws_in(node: Node) -> Iterator[tuple[Call, type[Family], dict[str, Node]]]:
    for call in (part for part in syntax.walk(node) if isinstance(part, Call) and part.args):
        with suppress(InputError):  # no distribution, or one whose mistake is told elsewhere
            yield call, *bind(call)


def _check_side(mark: Node) -> None:
    """The first mark is `left`, but survival times, which most censored data are, are censored on the right."""
    if not re.search("<|left|below", text := to_text(mark), re.IGNORECASE):
        what = f"`{text}` does not say on which side its rows are censored."
        fix = f"Write right={text} if the true value is at least the recorded one, or else left={text}."
        raise InputError(what, fix)


def _check_name(family: type[Family], role: str, argument: Node) -> None:
    if not isinstance(argument, Name | Index) or argument.name not in TELLING_NAMES:
        return
    meant = family.aliases.get(argument.name, argument.name)
    is_other = meant != role and any(meant in form for form in (family.parameters, *family.forms))
    if is_other and family.parameters[role] is not REAL:  # a location may be that of any quantity
        text = to_text(argument)
        what = f"`{text}` stands where {family.name} takes its `{role}`."
        raise InputError(what, f"Name the arguments, with {meant}={text} or {role}={text}. {usage(family)}")


def _check_sd(family: type[Family], call: Call, squares: dict[str, str], declarations: Declarations) -> None:
    *others, sd = call.args
    name, power = _as_power(sd, declarations.statements.keys() - declarations.dataset.names)
    kind = squares.get(name) if power == 1 else SQUARES.get(power)
    text, start = to_text(sd), f"{family.name}({''.join(f'{to_text(other)}, ' for other in others)}"
    if isinstance(sd, Binary) and sd.op == "^" and sd.right == Number(2):
        kind, fix = "variance", f"Write {start}{to_text(sd.left)})"
        fix += f" or {start}var={text})." if family is Normal else "."
    else:
        fix = f"Write {start}{kind}={text})." if family is Normal else "Give the standard deviation."
        fix += f" If it is a standard deviation, write {list(family.parameters)[-1]}={text}."
    if kind:
        what = f"{family.name} takes a standard deviation here, but `{text}` looks like a {kind}."
        raise InputError(what, fix, sd.where)


def _named_squares(declarations: Declarations) -> Iterator[tuple[str, str]]:
    """`tau` is a precision by `tau = pow(sigma, -2)`, and also by `sigma = 1 / sqrt(tau)`."""
    names = declarations.statements.keys() - declarations.dataset.names
    for statement in (own for own in declarations.written if own.relation == "=" and not own.link):
        name, power = _as_power(statement.right, names)
        if power in SQUARES:
            yield statement.name, SQUARES[power]
        elif power and 1 / power in SQUARES:
            yield name, SQUARES[1 / power]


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
            return "", max(_as_power(one, names)[1], _as_power(other, names)[1])
        case _:
            return "", 0.0
    name, inner = _as_power(base, names)
    return name, inner * power


def _is_sum_of_squares(node: Node) -> bool:
    """As the variances `tau^2 + se^2` and `tau^2 + s^2 / n` are."""
    match node:
        case Binary("+", one, other):
            return _is_sum_of_squares(one) and _is_sum_of_squares(other)
        case Binary("^", _, Number(2)) | Binary("/", Binary("^", _, Number(2)), Name() | Number()):
            return True
    return False
