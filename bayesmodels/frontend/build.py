"""From statements and columns to a Model, which is yet to be checked."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from bayesmodels.config.schema import Config
from bayesmodels.errors import InputError, Problems, listing, nearest
from bayesmodels.frontend.augment import check_known_when_added
from bayesmodels.frontend.checks import check_nothing_missing
from bayesmodels.frontend.declarations import Declarations, mentioned
from bayesmodels.frontend.gaps import estimating, find_gaps, passes_over
from bayesmodels.frontend.placement import placement
from bayesmodels.frontend.positions import check_positions
from bayesmodels.frontend.resolve import Resolver, circle
from bayesmodels.frontend.rows import RowChoice
from bayesmodels.frontend.scope import Declared
from bayesmodels.frontend.structures import laid_out
from bayesmodels.language.syntax import Node
from bayesmodels.model import expr as e
from bayesmodels.model.columns import Columns
from bayesmodels.model.expr import Named
from bayesmodels.model.model import Model, is_reportable, varies
from bayesmodels.model.plate_keys import SINGLE, PlateKey
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.plates import Plate
from bayesmodels.model.variables import Outcome, Unknown


def resolved(
    config: Config, declarations: Declarations, columns: Columns, tables: Mapping[str, Columns], strict: bool
) -> Resolver:
    """Mistakes are added to the declarations' problems."""
    if strict:
        check_positions(declarations)
    resolver = Resolver(declarations, columns, tables, strict)
    resolver.is_complete = config.readable
    resolver.resolve_all(declarations.problems)
    return resolver


def build_model(resolver: Resolver, drop_missing: bool) -> Model:
    columns, declared = resolver.columns, resolver.declared
    if columns.gaps:  # those of the model that this is a variant of
        columns = replace(columns, gaps={})
    _read_columns(columns, [expr for found in declared.values() for expr in _expressions(found)])
    if drop_missing or not (gaps := find_gaps(resolver)):
        return _model(resolver, columns, declared, {}, drop_missing)
    with suppress(InputError):  # blank cells are estimated only if the model cannot do without them
        model = _model(resolver, columns, declared, {}, drop_missing)
        check_nothing_missing(model)
        if not passes_over(gaps, model):
            return model
    with_gaps = estimating(gaps, resolver)
    return _model(resolver, with_gaps.columns, with_gaps.declared, with_gaps.shown, drop_missing)


def _model(
    resolver: Resolver,
    columns: Columns,
    declared: Mapping[str, Declared],
    of_gaps: dict[str, PlateKey],
    drop_missing: bool,
) -> Model:
    rows = _choose_rows(resolver, columns, declared, drop_missing)
    unknowns = _parents_first(_of_kind(Unknown, declared), resolver, bool(of_gaps))
    shown = _shown(resolver, declared, rows.plates) | of_gaps
    notes = [*rows.notes, *(_gaps_note(name, rows.plates[key]) for name, key in of_gaps.items())]
    definitions = {name: found for name, found in _of_kind(Named, declared).items() if not found.variables}
    integrands = {name: found for name, found in _of_kind(Named, declared).items() if found.variables}
    model = Model(unknowns, definitions, _of_kind(Outcome, declared), rows.plates, shown, tuple(notes), integrands)
    return laid_out(replace(model, processes=resolver.processes))


def _of_kind[T](kind: type[T], declared: Mapping[str, Declared]) -> dict[str, T]:
    return {name: found for name, found in declared.items() if isinstance(found, kind)}


def _expressions(found: Declared) -> list[e.Expr]:
    if isinstance(found, Outcome):
        return [found.law, found.value]
    return [*found.laws] if isinstance(found, Unknown) else [found]


def _choose_rows(
    resolver: Resolver, columns: Columns, declared: Mapping[str, Declared], drop_missing: bool
) -> RowChoice:
    unknowns, outcomes = list(_of_kind(Unknown, declared).values()), list(_of_kind(Outcome, declared).values())
    if resolver.strict or not drop_missing:  # a saved fit may have dropped those rows
        check_known_when_added(columns.dataset, unknowns, outcomes, columns.gaps)
    return RowChoice(columns, resolver.tables, resolver.entries, unknowns, outcomes, drop_missing)


def _gaps_note(name: str, gaps: Plate) -> str:
    return f"The missing values of `{gaps.key.owner}` are estimated with the rest, as `{name}`: {gaps.size:,} in all."


def _read_columns(columns: Columns, exprs: list[e.Expr]) -> None:
    """So that the mistakes of all columns are told at once."""
    problems = Problems()
    for use in sorted({use for node in e.walk(*exprs) if isinstance(node, e.Column) for use in node.uses}):
        with problems.gathering():
            if columns.has(use):
                columns.values(use)
    problems.raise_any()


def _parents_first(unknowns: dict[str, Unknown], resolver: Resolver, has_gaps: bool) -> dict[str, Unknown]:
    """Chains may rest on each other's past, but nothing on its own present."""
    ordered: dict[str, Unknown] = {}

    def add(unknown: Unknown, path: list[str]) -> None:
        if unknown.name in path and unknown.name not in resolver.statements:
            what = "this column's missing values cannot be estimated, since its distribution rests in turn on them."
            raise InputError(what, "Let one of the statements do without the other's column.", unknown.where)
        if path[-1:] == [unknown.name] and unknown.starts:
            clock = next(index for index in unknown.key.indices if index in resolver.columns.clocks)
            what = f"a statement of the chain `{unknown.name}` reads it without a lag."
            raise InputError(what, f"Name an earlier step by its distance, as in [{clock} - 1].", unknown.where)
        if unknown.name in path:
            raise circle([*path[path.index(unknown.name) :], unknown.name], resolver.statements[unknown.name])
        if unknown.name not in ordered:
            for parent in (name for name in unknowns if name in _present_parents(unknown, unknowns)):
                add(unknowns[parent], [*path, unknown.name])
            ordered[unknown.name] = unknown

    if not has_gaps and not any(unknown.starts for unknown in unknowns.values()):
        return unknowns
    for unknown in unknowns.values():
        add(unknown, [])
    return ordered


def _present_parents(unknown: Unknown, unknowns: dict[str, Unknown]) -> set[str]:
    nodes = list(e.walk(*unknown.laws))
    refs = (node for node in nodes if isinstance(node, e.Ref | e.Dot))
    of_functions = {part for node in nodes if isinstance(node, e.Smooth) for part in node.parts}
    return of_functions | {ref.name for ref in refs if not (unknown.starts and _is_past_of_a_chain(ref, unknowns))}


def _is_past_of_a_chain(ref: e.Ref | e.Dot, unknowns: dict[str, Unknown]) -> bool:
    return isinstance(ref, e.Ref) and ref.at.is_lag and bool(unknowns[ref.name].starts)


def _shown(resolver: Resolver, declared: Mapping[str, Declared], plates: Plates) -> dict[str, PlateKey]:
    shown = {}
    for name, statement in resolver.statements.items():
        found = declared[name]
        if statement.part_of or name in resolver.collapsed or (isinstance(found, Named) and found.variables):
            continue
        if isinstance(found, Unknown):
            shown[name] = found.key
        elif isinstance(found, Named) and found.unknowns and (key := _summary_plate(found, resolver, plates)):
            shown[name] = key
    return shown


def _summary_plate(definition: Named, resolver: Resolver, plates: Plates) -> PlateKey | None:
    """None for one that has a value for each row, or that does not exist at every member."""
    if not any(varies(plates, use) for use in definition.uses):
        return SINGLE if is_reportable(definition, SINGLE) else None
    if any(isinstance(node, e.IndexMap) and node.may_miss for node in e.walk(definition, inline_only=True)):
        return None
    found = placement(definition, resolver)
    if found.is_written and not resolver.columns.dataset.key_of(use.column for use in definition.uses):
        return None
    key = found.coarser or found.plate
    return key if is_reportable(definition, key) else None


def check_unused(declarations: Declarations, questions: list[Node]) -> None:
    """An unknown that nothing uses is usually a misspelt outcome, or a misspelt prior."""
    dataset = declarations.dataset
    used = mentioned(*questions).union(
        *(mentioned(s) - {s.name} for s in [*declarations.written, *declarations.statements.values()])
    )
    for statement in declarations.written:
        name = statement.name
        if statement.relation == "~" and len(statement.names) == 1 and name not in used and name not in dataset:
            undeclared = used - declarations.statements.keys() - set(dataset.names)
            fix = "Use it in the model or a question, or remove it. An outcome must be a column of the data."
            if match := nearest(name, [*dataset.names, *undeclared]):
                fix = f"Did you mean `{match}`?"
            elif dataset.names:
                fix += f"\nThe columns are: {listing(dataset.names, 20)}."
            declarations.problems.add(f"`{name}` is not a column, and no other line uses it.", fix, statement.where)
