"""Refuses an outcome whose values show that its statement means something else than was meant."""

import re

import numpy as np

from bayesmodels.arrays import Array, broadcast, is_known
from bayesmodels.catalog import Family
from bayesmodels.catalog.choices import Categorical
from bayesmodels.catalog.composite import Censored, Mixture, Multinomial, Rescaled, Truncated
from bayesmodels.catalog.counts import Bernoulli
from bayesmodels.catalog.family import Measure
from bayesmodels.catalog.functions import FUNCTIONS
from bayesmodels.data.titles import words_of
from bayesmodels.errors import listing
from bayesmodels.frontend.classes import classes_of
from bayesmodels.model import expr as e
from bayesmodels.model.expr import Expr, Law, unwrap
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model

NEAR_THE_LIMIT = 0.02
"""Of the data's sd, or of the room under the limit. `left=(y < 0.001)` is a usual way to mark zeros."""
NAMES_OF_EVENTS = {
    "right": ("event", "status", "dead", "died", "death", "failed", "failure", "observed", "uncensored", "delta"),
    "left": ("detected", "quantified", "observed", "uncensored"),
}
"""In R's `Surv(time, event)`, the mark is of the times that are exact."""
NEGATIONS = ("no", "not", "non", "free", "without", "never", "alive", "none", "competing", "other", "dropout", "lost")
MOST_CODES = 5
"""A column with so few values is one of codes, as R's `status` is."""
ALWAYS_FOUND = 20
"""A survey of something hidden seldom succeeds so often without one failure."""


def check_outcome_law(model: Model, factor: Factor, law: Law) -> None:
    """`law` is the outcome's distribution, or a part of it."""
    if law.family in (Categorical, Multinomial):
        _check_in_order(model, factor, law)
    if model.columns.dataset.is_planned:
        return
    if law.family is Mixture:
        _check_mass_or_density(factor, factor.evaluator(model.placeholders())(law))
    if law.family is Truncated and factor.law.family is Rescaled:
        _check_bounds_on_scale(factor, law)
    if law.family is Bernoulli:
        _check_has_zeros(model, factor)
    if law.family is Censored:
        if "left" in law.arguments:
            _check_limit_is_recorded(model, factor, law.arguments["left"])
        for side in (side for side in ("left", "right") if side in law.arguments):
            _check_mark(model, factor, side, law.arguments[side])


def _check_in_order(model: Model, factor: Factor, law: Law) -> None:
    """`[p_low, p_medium, p_high]` would go to high, low and medium, which is how words are sorted."""
    names = model.outcomes[factor.name].together
    is_of_words = law is factor.law and not names
    classes = classes_of(model.columns.dataset[factor.name]).labels if is_of_words else list(names)
    lists = [items for items in map(unwrap, law.arguments.values()) if isinstance(items, e.Items)]
    if len(set(map(words_of, classes))) < len(classes):  # they are told apart by numbers
        return
    for entries in (items.args for items in lists):
        named = {label: _classes_named(entry, classes) for label, entry in zip(classes, entries)}
        for entry, (label, own) in zip(entries, named.items()):
            if len(own) == 1 and (meant := own[0]) != label and meant not in named.get(meant, ()):
                what = f"`{entry.text}` stands in the place of `{label}`: the classes are {listing(classes)}, in order."
                fix = "Reorder the list." if names else "Reorder the list, or give the order as `levels`."
                raise entry.error(what, fix)


def _classes_named(entry: Expr, classes: list[str]) -> list[str]:
    """By `p_low`, `p.low`, `pLow` or `a_low + b_low * x`; but not by `1 - p_low`."""
    if isinstance(entry, e.Apply) and entry.function in ("+", "*"):
        return sorted({label for part in entry.args for label in _classes_named(part, classes)})
    words = words_of(entry.name)[1:] if isinstance(entry, e.Named | e.Ref) and entry.name else ()
    return [label for label in classes if words and words_of(label) == words[-len(words_of(label)) :]]


def _check_has_zeros(model: Model, factor: Factor) -> None:
    """A log of captures has no row for a miss. It would show survival and detection to be all but certain."""
    states = sorted(factor.law.unknowns.intersection(model.hidden_states))
    if not states or len(factor.observed) < ALWAYS_FOUND or np.any(factor.observed != 1):
        return
    columns, indices = model.columns, model.groups_of(model.unknowns[states[0]].key).key.indices
    if not all(index in columns.dataset for index in indices):
        return
    is_uneven = np.ptp(np.unique(columns.groups(indices), return_counts=True)[1]) > 0
    if is_uneven and len(columns.dataset.in_all_levels(factor.name).labels.names) == 1:
        what = f"`{factor.name}` is 1 in every row, and a visit that has no row counts as one that was not made."
        raise factor.law.error(what, "Add a row with 0 for each visit at which nothing was found.")


def _check_mark(model: Model, factor: Factor, side: str, mark: Expr) -> None:
    test = unwrap(mark)
    if not test.is_data:
        return
    if isinstance(test, e.Column) and _names_an_event(test.name, side):
        what = f"`{side}=` marks the rows that are censored, but `{test.name}` seems to mark those that are not."
        fix = f"Write {side}=(not {test.text}). If it does mark them, write {side}=({test.text} == 1)."
        raise test.error(what, fix)
    evaluate, observed = factor.evaluator(model.placeholders()), factor.observed
    holds = evaluate.at_members(test) != 0
    if isinstance(test, e.Column) and holds.all() and np.ptp(observed) > 0:
        if np.sum(observed == 1) > 1 and (observed.min() if side == "left" else observed.max()) == 1:
            what = f"`{side}=` takes a condition, so `{test.text}` would say that every row is censored."
            fix = f"If it is the limit, write {side}=({factor.name} {'<=' if side == 'left' else '>='} {test.text})."
            raise test.error(what, fix)
    if not isinstance(test, e.Apply):
        return
    if test.function in ("<", ">") and not holds.any() and any(_is_column(own, factor.name) for own in test.args):
        if count := np.sum(np.equal(*map(evaluate.at_members, test.args))):
            what = f"`{test.text}` is true in no row, but `{factor.name}` is at that limit in {count:,}."
            raise test.error(what, f"If those are censored, write `{test.function}=`. If not, remove `{side}=`.")
    if test.function in ("==", "!=") and isinstance(column := test.args[0], e.Column) and column.type is e.Type.NUMBER:
        whole = model.columns.dataset.in_all_levels(column.name)
        codes, code = np.unique(whole.numbers[~np.isnan(whole.numbers)]), test.args[1].constant
        if code is not None and code not in codes and 1 < len(codes) <= MOST_CODES and column.name != factor.name:
            what = f"`{column.name}` is never {test.args[1].text}, so `{test.text}` is the same in every row."
            raise test.error(what, f"Its values are {listing(whole.labels.names)}.")


def _names_an_event(title: str, side: str) -> bool:
    words = set(words_of(title))
    is_turned = any(word in NEGATIONS or re.match("(left|right)?cens", word) for word in words)
    return not (is_turned or words.isdisjoint(NAMES_OF_EVENTS[side]))


def _check_bounds_on_scale(factor: Factor, law: Law) -> None:
    """In `log(t) ~ Normal(m, s, upper=15)`, the bound is on the log."""
    scale, evaluate = factor.law.fixed["scale"], factor.evaluator({})
    for end, holds in (("lower", np.greater_equal), ("upper", np.less_equal)):
        bound = unwrap(law.arguments[end])
        if not bound.is_data or isinstance(bound, e.Apply) or not np.isfinite(written := evaluate(bound)).all():
            continue
        scaled = FUNCTIONS[scale].apply(written)
        has_two_readings = not np.isnan(scaled).any() and np.any(scaled != written)
        if has_two_readings and holds(factor.observed, written).all():
            what = f"`{end}={bound.text}` could bound `{factor.name}`, or `{scale}({factor.name})`."
            fix = f"Give the bound of `{factor.name}` itself inside the scale, as in {end}={scale}({bound.text})."
            raise bound.error(what, fix)


def _is_column(expr: Expr, name: str) -> bool:
    return isinstance(expr, e.Column) and expr.name == name


def _check_mass_or_density(factor: Factor, mixture: Mixture) -> None:
    """The sum of a chance and a density would change with the unit of the outcome."""
    if mixture.discrete or not mixture.has_atoms:
        return
    observed = factor.observed

    def has(measure: Measure) -> Array:
        return np.any([_may_give(part, observed) & (part.measure(observed) == measure) for part in mixture.dists], 0)

    if len(bad := np.flatnonzero(has(Measure.MASS) & has(Measure.DENSITY))):
        what = "has a value with a probability in one part of the Mixture, and a density in another"
        fix = "Make all the parts discrete, or all continuous. For exact zeros, write Hurdle(p_zero, ...)."
        raise factor.plate.error(factor.name, what, bad, fix)


def _may_give(law: Family, values: np.ndarray) -> np.ndarray:
    allowed = law.allows(values)
    return broadcast(np.asarray(allowed if is_known(allowed) else law.support.holds(values)), values.shape)


def _check_limit_is_recorded(model: Model, factor: Factor, mark: Expr) -> None:
    """`left=(y < lod)` reads as censoring at `lod`. Such rows often hold 0 or half of it, which would be the bound."""
    test = unwrap(mark)
    if not (isinstance(test, e.Apply) and test.is_data and test.function in ("<", "<=", ">", ">=")):
        return
    value, limit = test.args if test.function in ("<", "<=") else test.args[::-1]
    if _is_column(value, factor.name):
        evaluate = factor.evaluator(model.placeholders())
        law, values, limits = evaluate(factor.law), evaluate.at_members(value), evaluate(limit)
        if law.discrete:
            least = law.just_under(limits) if test.function in ("<", ">") else limits
        else:
            least = limits - NEAR_THE_LIMIT * np.minimum(limits - law.support.lower, np.std(values))
        if len(bad := np.flatnonzero(values < least)):
            what = f"is below `{limit.text}`, and a censored row's bound is the value that it holds"
            fix = f"Put the limit in those rows, and write left=({value.text} <= {limit.text})."
            raise factor.plate.error(factor.name, what, bad, f"{fix} If each has its own, mark them with a column.")
