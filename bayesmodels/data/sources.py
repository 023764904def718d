"""Finds and reads a config's tables."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from glob import glob
from itertools import chain, product
from pathlib import Path

import pandas as pd

from bayesmodels.config.document import Frame
from bayesmodels.config.schema import Config
from bayesmodels.data.cells import Cells
from bayesmodels.data.doubts import check_no_joined_dates
from bayesmodels.data.files import ROW_LABELS, read_frame, read_table
from bayesmodels.data.frequencies import check_no_frequencies
from bayesmodels.data.patterns import VISIT, sheet_column
from bayesmodels.data.tables import Table, fold, from_frame
from bayesmodels.data.wide import lengthened
from bayesmodels.data.wide_checks import check_even_steps, check_row_names, check_site_numbers
from bayesmodels.errors import InputError, Problems, Source, suggest
from bayesmodels.language import syntax
from bayesmodels.system.files import file_and_sheet

type Data = pd.DataFrame | str | Path


def data_files(config: Config) -> list[Path]:
    """Those under `data`, then those under `tables`."""
    sources = [*(config.data if isinstance(config.data, list) else []), *config.tables.values()]
    return [config.folder / source.text for source in sources]


def read_tables(config: Config, data: Data | Sequence[Data] | None = None) -> list[Table]:
    """`data`, if given, replaces the config's own."""
    wanted = column_names(config)
    if data is not None:
        sources = [data] if isinstance(data, pd.DataFrame | str | Path) else list(data)
        tables = [read_data(source, wanted) for source in sources]
    elif isinstance(config.data, dict):
        tables = [from_frame(pd.DataFrame(config.data, dtype=str), f"the data in {config.file}", wanted)]
    else:
        tables, problems = [], Problems()
        for source in config.data:
            with problems.gathering():
                tables.append(_read_file(config, source, wanted))
        problems.raise_any()
    tables = _spelled_alike(tables, wanted)
    given = {name for table in tables for name in table.cells}
    drawn = {name for statement in config.model if statement.relation == "~" for name in statement.names}
    for table in tables:
        check_no_frequencies(table, config.wide, wanted, drawn)
    tables = lengthened(tables, config.wide, wanted) if config.wide and tables else tables
    clocks = _lagged(config)  # whose steps are checked when they are counted
    for table, name in product(tables, sorted((_calculated_with(config) & wanted) - clocks)):
        if name in table.cells:
            check_no_joined_dates(Cells(table, name))
    if VISIT in clocks:
        check_even_steps(tables, config.wide)
    if "site" in wanted - given:
        for sheet in (table for table in tables if "site" in table.cells and not table.stacked):
            check_site_numbers(sheet)
            if _tables_of("icar", config, "site") | _tables_of("related", config, "site"):
                check_row_names(sheet)
    return tables


def _calculated_with(config: Config) -> set[str]:
    """The names that stand as measurements do. A date such as 20240331 may still be compared."""
    operands: list[syntax.Node] = []
    for node in (node for statement in config.model for node in syntax.walk(statement)):
        if isinstance(node, syntax.Binary) and node.op in ("+", "-", "*", "/"):
            operands += [node.left, node.right]
        elif isinstance(node, syntax.Call) and node.name not in ("min", "max"):
            operands += node.args
    return {operand.name for operand in operands if isinstance(operand, syntax.Name)}


def _lagged(config: Config) -> set[str]:
    """The `year` of `x[year - 1]`."""
    nodes = (node for statement in [*config.model, *config.priors] for node in syntax.walk(statement))
    keys = (key.expression for node in nodes if isinstance(node, syntax.Index) for key in node.keys)
    return {key.left.name for key in keys if isinstance(key, syntax.Binary) and isinstance(key.left, syntax.Name)}


def read_further_tables(config: Config) -> dict[str, Table]:
    """Those of ICAR and Related hold labels, none of which may be taken for the name of a column."""
    matrices, wanted = _tables_of("related", config), column_names(config)
    of_labels = matrices | _tables_of("icar", config)
    return {
        name: _read_file(config, source, set() if name in of_labels else wanted, name in matrices)
        for name, source in config.tables.items()
    }


def _tables_of(family: str, config: Config, index: str | None = None) -> set[str]:
    statements = chain(config.model, config.priors, *config.variants.values(), *config.hypotheses.values())
    indexed = (statement for statement in statements if index is None or index in statement.index)
    calls = (statement.right for statement in indexed if isinstance(statement.right, syntax.Call))
    firsts = (first for call in calls if call.name.lower() == family for first in call.args[:1])
    return {first.name for first in firsts if isinstance(first, syntax.Name)}


def _read_file(config: Config, source: Source, wanted: set[str], is_matrix: bool = False) -> Table:
    if isinstance(source, Frame):
        frame = source.frame
        has_labels_in_index = is_matrix and len(frame) == len(frame.columns)
        return read_frame(frame.rename_axis(ROW_LABELS) if has_labels_in_index else frame, source.text, wanted)
    path = config.folder / source.text
    if not os.path.isfile(file := file_and_sheet(path)[0]):
        nearby = glob("*.*", root_dir=file.parent)
        fix = suggest(file.name, nearby) or "The path counts from the config's folder."
        if re.search(r"\.\w+, ", source.text):
            fix = "Several files go in square brackets, as in `data: [sites.csv, visits.csv]`."
        raise InputError(f"there is no data file `{file}`.", fix, source.locate())
    return read_table(path, wanted, is_matrix)


def _spelled_alike(tables: list[Table], wanted: set[str]) -> list[Table]:
    """`Site` in one file is `site` in another, unless the model tells them apart."""
    spellings: dict[str, str] = {}
    result = []
    for table in tables:
        renamed = {name: spellings.get(fold(name), name) for name in table.cells if name not in wanted}
        cells = table.cells.rename(columns=renamed)
        result.append(replace(table, cells=cells) if cells.columns.is_unique else table)
        spellings = {fold(name): name for name in result[-1].cells} | spellings
    return result


def read_data(source: Data, wanted: set[str]) -> Table:
    if isinstance(source, pd.DataFrame):
        return read_frame(source, "the data frame", wanted)
    if not isinstance(source, str | Path):
        raise InputError(f"data must be a DataFrame or a file's path, not a {type(source).__name__}.")
    return read_table(Path(source), wanted)


def _is_lag(node: syntax.Node) -> bool:
    return isinstance(node, syntax.Index) and any(isinstance(key.expression, syntax.Binary) for key in node.keys)


def column_names(config: Config) -> set[str]:
    """The names that may be columns: all that are used and not declared as something else."""
    statements = [*config.model, *config.priors]
    used = {name for statement in statements for name in statement.index}
    for root in [*statements, *config.questions.values(), *config.decisions.values()]:
        used.update(node.name for node in syntax.walk(root) if isinstance(node, syntax.Name))
        used.update(node.name for node in syntax.walk(root) if isinstance(node, syntax.Index))
    used.update(source.text for sources in config.indices.values() for source in sources)
    # What another statement reads may be an unknown, which a column `n` must not become by taking the spelling `N`.
    nodes = (node for statement in statements for node in syntax.walk(statement.right))
    in_model = {node.name for node in nodes if isinstance(node, syntax.Name | syntax.Index) and not _is_lag(node)}
    declared = {name for statement in [*statements, *config.constants] for name in statement.names}
    outcomes = {name for s in config.model for name in s.names if s.relation == "~" and name not in in_model}
    sheets = {sheet_column(source) for sources in config.wide.values() for source in sources}
    return (used - declared) | outcomes | sheets | set(config.columns) | ({config.by.text} if config.by else set())
