"""An expression's plate: the finest plate of its parts."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bayesmodels.frontend.scope import Names
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Column, Expr, Filled, IndexMap, Named
from bayesmodels.model.plate_keys import ROWS_USED, SINGLE, Of, PlateKey, levels_of
from bayesmodels.model.variables import Outcome
from bayesmodels.records import frozen


@frozen()
class Placement:
    plate: PlateKey
    coarser: PlateKey | None = None
    """The plate of its indexed names alone, if that would hold it too: its columns are then constant within it."""
    is_written: bool = False
    """Whether some index is written out, as in `z[site]`, which reads as each row's own level."""


@dataclass
class _Parts:
    plates: dict[PlateKey, None] = field(default_factory=dict)
    uses: set[Use] = field(default_factory=set)
    is_written: bool = False


def placement(expr: Expr, names: Names) -> Placement:
    parts = _parts_of(expr)
    read = {use.column for use in expr.uses}
    if tables := [plate for plate in parts.plates if plate.kind is Of.TABLE and read <= set(plate.indices)]:
        return Placement(tables[0])
    parts.plates = {_beside_the_data(plate, expr, names): None for plate in parts.plates}
    if own := [plate for plate in parts.plates if plate.kind is Of.ENTRIES]:
        return Placement(own[0])
    groups = [_indices(plate, names) for plate in parts.plates]
    indices = [index for group in groups if group for index in group]
    uses = {use for use in parts.uses if use.column not in indices}
    if shared := [use.column for use in sorted(uses) if use.column not in names.columns.dataset]:
        groups.append(tuple(shared))
        uses = {use for use in uses if use.column not in shared}
    if None in groups:
        return Placement(ROWS_USED)
    named = [group for group in groups if group]
    of_names = joined(named, names)
    file_key = names.columns.dataset.key_of(use.column for use in uses)
    if uses and not file_key:
        finest = ROWS_USED
    else:
        finest = joined([*named, file_key], names)
        if not _is_declared(finest, [*named, file_key], names):
            return Placement(ROWS_USED, finest, parts.is_written)
    is_held = bool(named) and all(_is_held(use, of_names.indices, names) for use in uses)
    return Placement(finest, of_names if is_held and of_names != finest else None, parts.is_written)


def _beside_the_data(plate: PlateKey, expr: Expr, names: Names) -> PlateKey:
    """A table's summary by region belongs to the data's regions, once it stands beside their other columns."""
    if plate.kind is not Of.TABLE:
        return plate
    if absent := [index for index in plate.indices if index not in names.columns.dataset]:
        what = f"`{absent[0]}` is a column of `{plate.owner}`, but the rest of this does not run over that table."
        raise expr.error(what, "Reduce it with `over=` a table that has all its columns.")
    return levels_of(*plate.indices)


def _is_held(use: Use, indices: tuple[str, ...], names: Names) -> bool:
    """An outcome of the rows stays with them, even if its values happen to agree. `mass[animal] ~ ...` does not."""
    is_of_rows = use.column in names.outcomes and not names.has_index(use.column)
    return not is_of_rows and names.columns.is_constant_within(use, indices)


def _parts_of(expr: Expr) -> _Parts:
    parts, waiting, seen, of_singles = _Parts(), [expr], set(), []
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        if isinstance(node, Named) and node.plate and node.name and not node.uses:
            of_singles.append(node.plate)
        elif isinstance(node, Filled):
            parts.uses |= node.column.uses
        elif isinstance(node, Named) and node.plate:
            parts.plates[node.plate] = None
            parts.is_written |= not node.name and any(map(_is_written, node.body.inline))
        elif isinstance(node, IndexMap) and (plate := plate_of_map(node)):
            parts.plates[plate] = None
            parts.is_written |= node.is_written
        elif isinstance(node, IndexMap) and (own := _own_indices(node)):  # as in alive[bird, marked]
            parts.plates[levels_of(*own)] = None
            parts.is_written = True
            waiting += reversed(node.inline)
        elif isinstance(node, Column):
            parts.uses |= node.uses
        else:
            waiting += reversed(node.inline)
    parts.plates.pop(SINGLE, None)
    if not (parts.plates or parts.uses):  # one number that belongs to a group gives way to anything that varies
        parts.plates = dict.fromkeys(of_singles)
    return parts


def _own_indices(at: IndexMap) -> list[str]:
    return [index for index, arg in zip(at.plate.indices, at.args) if isinstance(arg, Column) and arg.name == index]


def _is_written(node: Expr) -> bool:
    return isinstance(node, IndexMap) and node.is_written and not node.may_miss


def plate_of_map(at: IndexMap) -> PlateKey | None:
    """None if its subscripts are other columns, as in `ability[home]`, which then count as columns do."""
    read = {use.column for use in at.uses}
    if not read:
        return SINGLE
    if at.plate.kind is Of.GAPS:
        return None
    if at.plate.kind is not Of.LEVELS:
        return at.plate
    return levels_of(*(index for index in at.plate.indices if index in read)) if read <= {*at.plate.indices} else None


def _indices(plate: PlateKey, names: Names) -> tuple[str, ...] | None:
    """None for rows that no index tells apart."""
    if plate.kind is Of.LEVELS:
        return plate.indices
    outcome = names.lookup(plate.owner) if plate.owner else None
    return (outcome.indices or None) if isinstance(outcome, Outcome) else None


def joined(groups: Iterable[tuple[str, ...]], names: Names) -> PlateKey:
    """The coarsest plate that settles all of `groups`. Beside sites, the regions that hold them add nothing."""
    kept = list(dict.fromkeys(group for group in groups if group))
    for group in reversed(kept[:]):
        others = tuple(dict.fromkeys(index for other in kept if other != group for index in other))
        if others and all(names.columns.is_constant_within(Use(index, As.LEVEL), others) for index in group):
            kept.remove(group)
    indices = tuple(dict.fromkeys(index for group in kept for index in group))
    return levels_of(*next((plate for plate in names.plates if set(plate) == set(indices)), indices))


def _is_declared(plate: PlateKey, groups: list[tuple[str, ...]], names: Names) -> bool:
    """Crossed indices that nothing is declared over could as well mean the rows."""
    return any(set(plate.indices) == set(group) for group in [*groups, *names.plates, ()])
