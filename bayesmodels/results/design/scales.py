"""The scales on which a pilot's values hold: links, units, and what each coefficient multiplies."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeGuard

import numpy as np

from bayesmodels.catalog.domains import REAL
from bayesmodels.catalog.functions import LINKS
from bayesmodels.catalog.positive import LogNormal
from bayesmodels.errors import InputError
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As, Use
from bayesmodels.model.model import Model
from bayesmodels.results.rounding import brief
from bayesmodels.results.simulation.replicates import laws_behind

OTHER_UNIT = 30
"""A predictor whose size and spread are both so many times the pilot's is in another unit, as percent for a share."""
FIX = "Write it as the pilot does, or leave out --truth and give the true values with --set."
_LINK_OF = {inverse: link for link, inverse in LINKS.items()}

type Scales = dict[str, set[str]]
"""Under words for what they are."""


def check_scales(pilot: Analysis, planned: Analysis, taken: set[str]) -> None:
    """`taken` are the unknowns whose values come from the pilot. What only one of the two models has may differ."""
    of_pilot = _scales(pilot, taken)
    for subject, own in _scales(planned, taken).items():
        if own.isdisjoint(fitted := of_pilot.get(subject, own)):
            raise InputError(f"the pilot has {min(fitted)} as {subject}, and this design has {min(own)}.", FIX)
    sizes = _sizes(pilot.model)
    for name, own_sizes in _sizes(planned.model).items():
        ratios = own_sizes / sizes.get(name, own_sizes)
        if ratios.min() > OTHER_UNIT or ratios.max() < 1 / OTHER_UNIT:
            what = f"`{name}` seems to have another unit: its sd is {brief(ratios[1], 2)} times the pilot's."
            raise InputError(what, FIX)


def _scales(analysis: Analysis, taken: set[str]) -> Scales:
    model, nodes, found = analysis.model, _nodes(analysis.model), defaultdict[str, set[str]](set)
    for name, link in _links(model):
        if name in taken and model.priors[name].support is REAL:  # a rate or a chance means the same under any link
            found[f"the link of `{name}`"].add(link)
    inner = {e.unwrap(arg) for node in nodes if _is_product(node) for arg in node.inline}
    for node in (node for node in nodes if e.unwrap(node) not in inner):
        for name, subject, text in (*_arguments(node), *_multipliers(node)):
            if name in taken:
                found[subject].add(text)
    read = {node.name for node in nodes if isinstance(node, e.Column)} | {*model.outcomes, *taken}
    columns = analysis.config.columns.items()
    return {**found, **{f"the unit of `{name}`": {own.unit} for name, own in columns if own.unit and name in read}}


def _nodes(model: Model) -> list[e.Expr]:
    return list(e.walk(*(law for outcome in model.outcomes.values() for law in laws_behind(model, outcome))))


def _links(model: Model) -> Iterator[tuple[str, str]]:
    """Each unknown, with the last link or outcome's scale on each way down to it."""
    waiting: list[tuple[e.Expr, str]] = [(outcome.law.uncensored, "none") for outcome in model.outcomes.values()]
    seen = set()
    while waiting:
        node, link = step = waiting.pop()
        if step in seen:
            continue
        seen.add(step)
        if isinstance(node, e.Ref | e.Dot):
            yield node.name, link
            waiting += [(law, link) for law in model.unknowns[node.name].laws]
        elif isinstance(node, e.Law):
            link = "log" if node.family is LogNormal and not node.form else node.fixed.get("scale", link)
        elif isinstance(node, e.Apply):
            link = _LINK_OF.get(node.function, link)
        waiting += [(child, link) for child in node.children]


def _arguments(node: e.Expr) -> Iterator[tuple[str, str, str]]:
    """The unknowns that are a distribution's arguments: each one's name, a subject, and whether it is an sd, say."""
    if isinstance(node, e.Law):
        for key, argument in node.arguments.items():
            if isinstance(ref := e.unwrap(argument), e.Ref):
                yield ref.name, f"the part of `{ref.name}` in {node.family.name}", key


def _multipliers(node: e.Expr) -> Iterator[tuple[str, str, str]]:
    """Likewise those in a product with columns: `log(x)` and `x / 1000` give a slope other meanings than `x` does."""
    factors = list(_factors(node))
    data = [(sign, factor) for sign, factor in factors if factor.is_data]
    if columns := ", ".join(sorted(e.columns_in(*(factor for _, factor in data)))):
        text = " ".join(sorted(f"{sign} {_text(factor)}" for sign, factor in data))
        for _, factor in factors:
            if isinstance(ref := e.unwrap(factor), e.Ref):
                yield ref.name, f"the term of `{ref.name}` in `{columns}`", f"{ref.name} {text}"


def _text(factor: e.Expr) -> str:
    """A definition is written out, so that giving a term a name changes nothing."""
    return "".join(e.unwrap(factor).text.split())


def _is_product(node: e.Expr) -> TypeGuard[e.Apply]:
    return isinstance(node, e.Apply) and node.function in ("*", "/")


def _factors(node: e.Expr, sign: str = "*") -> Iterator[tuple[str, e.Expr]]:
    if _is_product(product := e.unwrap(node)):
        yield from _factors(product.args[0], sign)
        yield from _factors(product.args[1], "*" if product.function == sign else "/")
    elif not (isinstance(node, e.Named) and node.constant is not None):  # a design may vary a constant
        yield sign, node


def _sizes(model: Model) -> dict[str, np.ndarray]:
    """Each numeric predictor's root mean square and sd. A change of unit multiplies both."""
    names = {node.name for node in _nodes(model) if isinstance(node, e.Column) and node.way is As.NUMBER}
    columns = {name: model.plates.used.values(Use(name)) for name in names.difference(model.outcomes)}
    sizes = {name: np.array([np.sqrt(np.nanmean(x**2)), np.nanstd(x)]) for name, x in columns.items()}
    return {name: own for name, own in sizes.items() if own[1] > 0}
