"""Predictors with gaps. The blank cells of an outcome that other statements read become an unknown with its law."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesmodels.catalog.choices import Listed
from bayesmodels.catalog.domains import Domain
from bayesmodels.data.dataset import ROW
from bayesmodels.frontend.filling import Filling, keeps_blanks
from bayesmodels.frontend.resolve import Resolver, type_under
from bayesmodels.frontend.scope import Declared
from bayesmodels.model import expr as e
from bayesmodels.model.columns import MAX_LEVELS, Columns, Gaps
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Law, Named
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import ROWS_USED, PlateKey, gaps_of, levels_of
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.variables import Outcome, Unknown
from bayesmodels.records import frozen


@frozen()
class WithGaps:
    columns: Columns
    declared: dict[str, Declared]
    shown: dict[str, PlateKey]
    """The name under which a summary has each column's estimated cells."""


def estimating(gaps: dict[str, Gaps], resolver: Resolver) -> WithGaps:
    declared, shown, estimates = dict(resolver.declared), {}, {}
    outcomes = [found for found in declared.values() if isinstance(found, Outcome) and found.name in gaps]
    unknowns = [found for found in declared.values() if isinstance(found, Unknown)]
    discrete = [o.name for o in outcomes if _is_discrete(o.law)] + [u.name for u in unknowns if _is_discrete(u.law)]
    for outcome in outcomes:
        name, key = _unused(f"{outcome.name}_missing", resolver), gaps_of(outcome.name)
        unknown = Unknown(name, outcome.law, key, outcome.where, type_under(outcome.law))
        if outcome.name in discrete and len(discrete) > 1 and (states := _plate_of_states(outcome, resolver.columns)):
            unknown = replace(unknown, name=_unused(f"{name}_state", resolver), key=states, part_of=name)
            declared[name] = Named(unknown.ref, name, key, type=unknown.type)
        declared[unknown.name], shown[name], estimates[outcome.name] = unknown, key, unknown.ref
    fill = Filling(resolver, estimates)
    declared = {name: fill.statement(found) for name, found in declared.items()}
    return WithGaps(replace(resolver.columns, gaps=gaps), declared, shown)


def _unused(name: str, resolver: Resolver) -> str:
    while resolver.declares(name) or name in resolver.columns.dataset:
        name += "_"
    return name


def _is_discrete(law: Law) -> bool:
    support = law.inner.family.support
    return issubclass(law.inner.family, Listed) or (isinstance(support, Domain) and support.whole)


def _plate_of_states(outcome: Outcome, columns: Columns) -> PlateKey | None:
    """Beside other discrete unknowns, a discrete column has a state at every level, so that their plates nest.

    Nothing reads the state where the cell is known, and there it sums to 1.
    """
    if outcome.condition:
        return None
    if outcome.indices:
        return levels_of(*outcome.indices)
    numbers_rows = ROW in columns.dataset and ROW not in columns.dataset.names
    if not numbers_rows or columns.size > MAX_LEVELS or np.any(columns.groups((ROW,)) < 0):
        return None
    return levels_of(ROW)


def find_gaps(resolver: Resolver) -> dict[str, Gaps]:
    """Those that can be estimated."""
    columns, found = resolver.columns, resolver.declared.values()
    outcomes = [outcome for outcome in found if isinstance(outcome, Outcome)]
    laws = [o.law for o in outcomes] + [law for u in found if isinstance(u, Unknown) for law in u.laws]
    read = set(_columns_read(*laws))
    estimable = {o.name: o for o in outcomes if o.name in read and o.name not in e.columns_in(o.law)}
    if not estimable:
        return {}
    every_row = {ROWS_USED: np.arange(columns.size)}
    plates = Plates(columns, np.ones(columns.size, bool), every_row, resolver.entries, resolver.tables)
    gaps = {name: _gaps_in(outcome, plates, set(estimable)) for name, outcome in estimable.items()}
    return {name: own for name, own in gaps.items() if len(own.rows)}


def passes_over(gaps: dict[str, Gaps], model: Model) -> bool:
    """Whether a law's `sum(b * x, by=site)` would leave out blank cells, as a summary of the data alone does."""
    for node in e.walk(*(factor.law for factor in model.factors)):
        if isinstance(node, e.Reduce) and not keeps_blanks(node):
            evaluate = model.evaluator(model.plates[node.plate])
            is_chosen = evaluate.at_members(node.condition) != 0 if node.condition and node.condition.is_data else True
            read = (use for use in node.body.uses if use.column in gaps)
            if any(np.any(np.isnan(evaluate.plate.values(use)) & is_chosen) for use in read):
                return True
    return False


def _columns_read(*laws: Law) -> Iterator[str]:
    """Those in which a blank cell would have to be filled."""
    for node in e.walk(*laws):
        if isinstance(node, Law) or (isinstance(node, e.Lookup | e.Reduce) and not keeps_blanks(node)):
            yield from (use.column for part in node.children for use in part.uses)


def _gaps_in(outcome: Outcome, plates: Plates, estimable: set[str]) -> Gaps:
    """Its blank cells where its statement holds, and has the columns that it needs."""
    columns, (use,) = plates.columns, outcome.value.uses
    cells = columns.groups(outcome.indices) if outcome.indices else np.arange(columns.size)
    rows = np.sort(columns.dataset[outcome.name].own_rows())
    rows = rows[(cells[rows] >= 0) & ~np.isin(cells[rows], cells[~np.isnan(columns.values(use))])]
    needed = {use for use in outcome.law.uses if use.column not in estimable}
    for own in filter(columns.has, needed | (outcome.condition.uses if outcome.condition else set())):
        rows = rows[~np.isnan(columns.values(own)[rows])]
    if outcome.condition and len(rows):
        rows = rows[Evaluator(plates, plates.used.at(rows)).at_members(outcome.condition) == 1]
    return Gaps(use, outcome.indices, cells, np.sort(rows[np.unique(cells[rows], return_index=True)[1]]))
