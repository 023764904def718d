"""The data in brief, and the model with its priors."""

from bayesmodels.analysis.columns import column_table
from bayesmodels.analysis.priors import prior_table
from bayesmodels.language.latex import to_latex
from bayesmodels.model.analysis import Analysis
from bayesmodels.report.blocks import Block, Bullets, Copyable, Equations, Folded, Paragraph, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.wording import brief, column_name, counted, joined, span

MOST_COLUMNS = 20


def blocks(findings: Findings) -> list[Block]:
    return [*data(findings.fit.analysis), *equations(findings.fit.analysis)]


def data(analysis: Analysis) -> list[Block]:
    if not analysis.outcomes:
        return [Paragraph("There are no data, so every result describes the priors.")]
    table, rows = column_table(analysis), []
    for name, role, count, mean, sd, least, most, levels in table.head(MOST_COLUMNS).to_numpy():
        shown = column_name(analysis, name)
        values = levels or (brief(least, 4) if least == most else span(brief(least, 4), brief(most, 4)))
        shown = name if shown == name else shown if shown.startswith(f"{name} (") else f"{name}: {shown}"
        rows.append([shown, role, values, f"{count:,}", brief(mean), brief(sd)])
    notes = [*analysis.notes, *[f"The model reads {len(table) - len(rows)} more columns."] * (len(table) > len(rows))]
    return [
        Paragraph(f"The model was fitted to {extent(analysis)}."),
        Bullets(notes),
        Table(["Column", "Role", "Values", "Count", "Mean", "SD"], rows, left=3),
    ]


def extent(analysis: Analysis) -> str:
    keys = dict.fromkeys(u.key for u in analysis.unknowns.values() if u.key and u.key[0] in analysis.dataset.names)
    groups = [f"{counted(analysis.layout.level(key).size, 'level')} of {' by '.join(key)}" for key in keys]
    return counted(analysis.rows_used, "row") + f", with {joined(groups)}" * bool(groups)


def equations(analysis: Analysis) -> list[Block]:
    return [
        Equations(analysis.statements),
        Folded("The model as LaTeX", [Copyable(to_latex(analysis.statements), is_code=True)]),
        *priors(analysis),
    ]


def priors(analysis: Analysis) -> list[Block]:
    """Those that have numbers to show. The equations have the rest."""
    sharing: dict[tuple[str, str, str], list[str]] = {}
    for name, prior, solved, mean, lower, upper in prior_table(analysis).to_numpy():
        if solved or brief(lower):
            text = f"{prior}, improper" if solved == "improper" else solved or prior
            sharing.setdefault((text, brief(mean), span(brief(lower), brief(upper))), []).append(name)
    rows = [[", ".join(names), *cells] for cells, names in sharing.items()]
    return [Table(["Parameter", "Prior", "Mean", "Central 95%"], rows, left=2)] if rows else []
