"""Outcomes of several columns: `(a, b, c) ~ Multinomial(p)` and `(low, high) ~ Between(dist)`.

Each class of a Multinomial is an outcome of its own. The two ends of Between are one, named after the first.
"""

from dataclasses import replace

import numpy as np

from bayesmodels.arrays import broadcast, is_known
from bayesmodels.catalog.composite import Between, Multinomial
from bayesmodels.catalog.domains import COUNT, NUMBERS
from bayesmodels.errors import InputError, listing
from bayesmodels.frontend.expressions import Expressions
from bayesmodels.frontend.laws import checked_limit, resolve_law, squeezed
from bayesmodels.frontend.multivariate import rounding_of_shares
from bayesmodels.frontend.scope import origin_of
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Call, Node, Statement
from bayesmodels.model import expr as e
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.columns import As, Use
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Column, Const, Expr, Items, Law, Origin
from bayesmodels.model.model import Model
from bayesmodels.model.variables import Outcome

SHARES_TRIED = 8
"""At how many draws from the priors the shares must add up to 1."""
ROUNDING_OF_SUMS = 1e-6
TOTAL_NAMES = ("total", "n", "size")
_SHARE_NAMES = ("p", "probs", "logits")


def joint_law(scope: Expressions, statement: Statement) -> tuple[Law, Expr]:
    """The law, and the value of the outcome that `statement` is named after."""
    call = statement.right
    assert isinstance(call, Call)
    numbers = [scope.as_number(scope.column(name), Origin(name, statement.where)) for name in statement.together]
    if len({scope.names.columns.dataset[name].key for name in statement.together}) > 1:
        raise InputError(f"{listing(statement.together)} are columns of different files.", "Put them in one.")
    if squeezed(call.name) == "between":
        return _between(scope, call, statement.together)
    position = statement.together.index(statement.name)
    return _multinomial(scope, call, statement.together, numbers, position), numbers[position]


def _between(scope: Expressions, call: Call, names: tuple[str, ...]) -> tuple[Law, Expr]:
    keywords = dict(call.keywords)
    cuts = keywords.pop("at", None)
    if len(written := [*call.args, *keywords.values()]) != 1 or keywords.keys() - {"dist"}:
        fix = "Write Between(Weibull(shape, scale)). To simulate it, add the visits, as in at=[7, 14, 21]."
        raise InputError("Between takes one distribution.", fix, call.where)
    dist = resolve_law(written[0], scope.argument)
    limits = {"at": checked_limit(scope.argument(cuts, NUMBERS, "at"))} if cuts else {}
    if dist.is_censored:
        raise InputError("Between needs no Censored inside it.", "For an open end, leave the cell blank.", dist.where)
    refuse_own_columns(dist, names)
    lower, upper = Column(names[0], As.LOWER_END), Column(names[1], As.UPPER_END)
    value = e.apply("where", e.apply(">", lower, Const(-np.inf)), lower, upper)
    return Law(Between, {"dist": dist, "lower": lower, "upper": upper}, limits=limits, origin=origin_of(call)), value


def _multinomial(scope: Expressions, call: Call, names: tuple[str, ...], counts: list[Expr], position: int) -> Law:
    totals = [node for key, node in call.keywords if key in TOTAL_NAMES]
    shares = [*(("p", node) for node in call.args), *(pair for pair in call.keywords if pair[0] not in TOTAL_NAMES)]
    if len(totals) > 1 or len(shares) != 1 or shares[0][0] not in _SHARE_NAMES:
        fix = "Write Multinomial(p) or Multinomial(logits=[0, b1, b2]). A column of totals is given as `total=`."
        raise InputError("Multinomial takes one list of shares.", fix, call.where)
    trial = resolve_law(Call("Categorical", (), tuple(shares), where=call.where), scope.argument)
    refuse_own_columns(trial, names)
    if (size := len(e.unwrap(trial.inline[0]).inline)) != len(names):
        what = f"there are {len(names)} columns on the left, but {size} shares."
        raise InputError(what, "Give one share for each column.", shares[0][1].where)
    total = scope.number(totals[0]) if totals else e.combined("+", counts, Origin(" + ".join(names), call.where))
    if not total.is_data:
        fix = "For the counts of an unknown number of animals, give each column a Poisson or a Binomial of its own."
        raise total.error("the total of a Multinomial is that of its columns, so it can hold no unknown.", fix)
    arguments = {"n": total, "trial": trial, "counts": Items(tuple(counts))}
    return Law(Multinomial, arguments, fixed={"position": position, "first": names[0]}, origin=origin_of(call))


def refuse_own_columns(law: Law, names: tuple[str, ...]) -> None:
    if own := sorted(use.column for use in law.uses if use.column in names):
        raise InputError(f"the outcome `{own[0]}` is used in its own distribution.", "Use another column there.")


def by_first_ends(node: Node, model: Model) -> Node:
    """A question, in which a new value of Between may go by the name of either end."""
    node = syntax.with_children(node, lambda child: by_first_ends(child, model))
    if isinstance(node, Call) and not node.args and node.name not in model.outcomes:
        for outcome in model.outcomes.values():
            if node.name in outcome.columns:
                return replace(node, name=outcome.name)
    return node


def check_ends(outcome: Outcome, evaluate: Evaluator) -> None:
    (low, high), law, plate = outcome.columns, evaluate(outcome.law), evaluate.plate
    if len(bad := np.flatnonzero(law.lower > law.upper)):
        raise plate.error(low, f"is above `{high}`", bad, f"Between takes the lower end first, as in ({low}, {high}).")
    lower, upper, is_exact = law.lower, law.upper, law.lower == law.upper
    if law.support.whole:
        lower, upper = np.ceil(lower), np.floor(upper)
    least, most = law.bounds() if is_known(*law.bounds()) else (law.support.lower, law.support.upper)
    lower, upper = np.maximum(lower, least), np.minimum(upper, most)
    points = np.where(is_exact, law.lower, lower)
    is_allowed = allowed if is_known(allowed := law.dist.allows(points)) else law.support.holds(points)
    is_possible = np.where(is_exact | (lower == upper), is_allowed & (is_exact | law.has_atoms), lower < upper)
    if len(bad := np.flatnonzero(~is_possible)):
        what = f"and `{high}` enclose no value that {outcome.law.inner.family.name} can give"
        fix = "Correct the data, or choose a distribution that allows such values."
        raise plate.error(low, what, bad, fix)


def check_counts(model: Model, outcome: Outcome, evaluate: Evaluator) -> None:
    plate, total = evaluate.plate, outcome.law.arguments["n"]
    counts = [plate.values(Use(name)) for name in outcome.columns]
    for name, own in zip(outcome.columns, counts):
        if len(bad := np.flatnonzero(np.logical_not(COUNT.holds(own)))):
            what = f"has a value that Multinomial cannot give (it must be {COUNT.words})"
            raise plate.error(name, what, bad, "Give counts, not shares or percentages.")
    if not model.columns.dataset.is_planned and len(bad := np.flatnonzero(evaluate(total) != sum(counts))):
        what = f"and the other classes do not add up to `{total.text}`"
        raise plate.error(outcome.columns[0], what, bad, "Correct the data, or add a column for the rest.")
    trial = outcome.law.arguments["trial"]
    if isinstance(trial, Law) and "p" in trial.arguments and outcome.name == outcome.columns[0]:
        _check_shares(model, trial.arguments["p"], evaluate)


def _check_shares(model: Model, shares: Expr, evaluate: Evaluator) -> None:
    rng, plate = np.random.default_rng(0), evaluate.plate
    values = {name: rng.uniform(0.1, 0.9, (SHARES_TRIED, model.plate_of(name).size)) for name in model.improper}
    values = draw_from_priors(model, values, SHARES_TRIED, rng, shares.unknowns)
    parts = model.evaluator(plate, values)(shares)
    if shares.is_data and any(np.any(part < 0) for part in parts):
        raise shares.error(f"`{shares.text}` has a share below 0.", "Give shares from 0 to 1.")
    sums = broadcast(sum(parts), (SHARES_TRIED, plate.size))
    is_typed = all(item.constant is not None for item in e.unwrap(shares).inline)
    is_off = np.abs(sums - 1) > (rounding_of_shares(len(parts)) if is_typed else ROUNDING_OF_SUMS)
    # Under a vague prior, shares that were divided by their sum can overflow to 0 in some draws.
    is_off &= np.isfinite(sums) & ((sums != 0) | ~sums.any(axis=0))
    if is_off.any():
        found = f"{sums[is_off][0]:.6g}{'' if shares.is_data else ' at some values of the unknowns'}"
        fix = "Divide each by their sum, give them a Dirichlet prior, or write Multinomial(logits=[0, b1, b2])."
        raise shares.error(f"the shares of Multinomial must add up to 1, and `{shares.text}` adds up to {found}.", fix)
