"""Questions with several answers, each as a table and a figure."""

from functools import partial

import numpy as np
import pandas as pd

from bayesmodels.language.syntax import Call, Vector, walk
from bayesmodels.language.text import to_text
from bayesmodels.model.variables import Question
from bayesmodels.plots import posterior as plots
from bayesmodels.report.blocks import Block, Figure, Folded, Heading, Panel, Paragraph, Table
from bayesmodels.report.naming import level_name, plain_name
from bayesmodels.report.wording import answer_parts, centres, centres_caption, column_name, with_unit
from bayesmodels.results.description.levels import level_order
from bayesmodels.results.fit import Fit, table_files
from bayesmodels.results.units import date_writer, is_date, unit_of, writer

MOST_OPEN, MOST_ROWS = 16, 10_000
MOST_NAMED = 30
MOST_LINES = 6
LEAST_POINTS = 3


def blocks(fit: Fit) -> list[Block]:
    return [block for label in fit.tables for block in _of_question(fit, label, fit.analysis.questions[label])]


def _of_question(fit: Fit, label: str, question: Question) -> list[Block]:
    analysis, names, order = fit.analysis, question.names(label), _order(fit, label, question)
    header = [column_name(analysis, title) for title in question.columns]
    header += ["Probability"] if question.is_probability else ["Mean", str(analysis.config.interval)]
    labels = list(zip(*question.columns.values()))
    as_date = date_writer(analysis, label)
    rows = [[*labels[n], *answer_parts(fit.answers[names[n]], as_date)][: len(header)] for n in order[:MOST_ROWS]]
    table: Block = Table(header, rows, left=len(question.columns))
    if len(rows) > MOST_OPEN:
        table = Folded(f"{'The first ' if len(names) > len(rows) else 'All '}{len(rows):,} answers", [table])
    note = f"`{to_text(analysis.config.questions[label])}`. `{table_files(analysis)[label]}` has this table."
    return [Heading(label), _figure(fit, label, question, order), table, Paragraph(note, is_note=True)]


def _order(fit: Fit, label: str, question: Question) -> np.ndarray:
    """Levels come as they do elsewhere on the page, unless the question lists them."""
    calls = (node for node in walk(fit.analysis.config.questions[label]) if isinstance(node, Call))
    listed = {name for call in calls for name, value in call.keywords if isinstance(value, Vector)}
    columns, ranks = fit.model.columns, []
    for title, labels in question.columns.items():
        if title in listed or title not in columns.dataset or not set(labels) <= set(columns.labels(title)):
            return np.arange(len(labels))
        ranks.append(pd.Index(columns.labels(title))[level_order(columns, title)].get_indexer(labels))
    return np.lexsort(ranks[::-1])


def _figure(fit: Fit, label: str, question: Question, order: np.ndarray) -> Figure:
    axes, expr = pd.DataFrame(question.columns).iloc[order], question.parts[0].expr
    table = fit.tables[label].iloc[order, len(axes.columns) :].set_axis([", ".join(row) for row in axes.to_numpy()])
    table = table.assign(mean=centres(table))
    name, caption = with_unit(label, unit_of(fit.analysis, expr)), centres_caption(fit.analysis)
    if question.is_probability:
        table, name, caption = table.assign(lower=table["mean"], upper=table["mean"]), f"P: {label}", "Probabilities."
    if table["mean"].isna().any():
        return Figure([], "")
    zero = 0.0 if table["lower"].min() < 0 < table["upper"].max() or " - " in table.index[0] else None
    if along := _numeric_axis(fit, axes):
        others = axes.drop(columns=along)
        lines = others.agg(", ".join, axis=1).to_numpy() if len(others.columns) else ""
        table = table.assign(x=axes[along].astype(float).to_numpy(), line=lines)
        draw = partial(plots.series, table=table, x_name=column_name(fit.analysis, along), y_name=name)
    elif len(table) > MOST_NAMED:
        unit = " by ".join(plain_name(fit.analysis, title) for title in axes)
        named = table.rename(partial(level_name, unit))
        draw = partial(plots.ranked, table=named, name=name, unit=unit, reference=zero)
    else:
        draw = partial(
            plots.chances if question.is_probability else plots.forest, table=table, name=name, reference=zero
        )
    write, dated = writer(fit.analysis, expr), is_date(fit.analysis, expr)
    lowest, highest = (
        f"{write(table['mean'].iloc[n])} at {table.index[n]}" for n in table["mean"].to_numpy().argsort()[[0, -1]]
    )
    is_upright = bool(along) or len(table) > MOST_NAMED
    dates = dated and not is_upright, dated and is_upright
    return Figure([Panel(f"answers-{label}", f"{label}: from {lowest} to {highest}.", draw, dates)], caption)


def _numeric_axis(fit: Fit, axes: pd.DataFrame) -> str | None:
    """A clock, or a column that is set to several numbers. Numbered groups are in no order."""
    model = fit.model
    groups = {index for unknown in model.unknowns.values() for index in unknown.key.indices} - model.columns.clocks
    for title in reversed(axes.columns):
        values = axes[title]
        is_numeric = pd.to_numeric(values, errors="coerce").notna().all() and values.nunique() >= LEAST_POINTS
        if is_numeric and title not in groups and len(axes) <= MOST_LINES * values.nunique():
            return title
    return None
