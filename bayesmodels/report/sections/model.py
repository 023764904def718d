"""The data in brief, and the model with its priors."""

from bayesmodels.catalog.choices import Ordered
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.language.latex import to_latex
from bayesmodels.report.blocks import Block, Bullets, Copyable, Equations, Folded, Paragraph, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.naming import plain_name
from bayesmodels.report.processes import explained
from bayesmodels.report.wording import column_name, counted, has_usual_range, joined, level_counts, span, to_places
from bayesmodels.results.description.columns import column_table, outcome_by_level
from bayesmodels.results.description.entries import entry_priors
from bayesmodels.results.description.subjects import Subject, subjects
from bayesmodels.results.fit import Fit
from bayesmodels.results.priors import described, prior_table
from bayesmodels.results.rounding import brief
from bayesmodels.results.units import is_date, writer

MOST_COLUMNS = 20
MOST_FACTORS, MOST_LEVELS = 6, 12


def blocks(findings: Findings) -> list[Block]:
    return [*data(findings.fit.analysis), *_by_level(findings.fit), *equations(findings.fit.analysis)]


def data(analysis: Analysis) -> list[Block]:
    if not analysis.model.outcomes:
        return [Paragraph("There are no data, so every result describes the priors.")]
    table, rows = column_table(analysis.model), []
    for name, role, count, mean, sd, least, most, levels in table.head(MOST_COLUMNS).to_numpy():
        shown = column_name(analysis, name)
        write = writer(analysis, name, 4)
        values = levels or (write(least) if least == most else span(write(least), write(most)))
        spread = f"{brief(sd)} days" if is_date(analysis, name) and sd > 0 else brief(sd)
        shown = name if shown == name else shown if shown.startswith(f"{name} (") else f"{name}: {shown}"
        rows.append([shown, role, values, f"{count:,}", writer(analysis, name)(mean), spread])
    notes = [*analysis.notes, *_class_numbers(analysis)]
    if len(table) > len(rows):
        notes.append(f"The model reads {len(table) - len(rows)} more columns.")
    return [
        Paragraph(f"The model was fitted to {extent(analysis)}."),
        Bullets(notes),
        Table(["Column", "Role", "Values", "Count", "Mean", "SD"], rows, left=3),
    ]


def _class_numbers(analysis: Analysis) -> list[str]:
    return [
        f"Means, sds and fitted values of `{name}` count its classes from 1 for {classes[0]} "
        f"to {len(classes)} for {classes[-1]}."
        for name, outcome in analysis.model.outcomes.items()
        if (classes := outcome.classes) and outcome.law.inner.family is Ordered and not analysis.levels
    ]


def _by_level(fit: Fit) -> list[Block]:
    """Each outcome at the levels of each factor, such as the arms of a trial. Only the first table is open."""
    pairs = [
        (subject, factor)
        for subject in subjects(fit)
        for factor in subject.factors
        if subject.observed is not None and 1 < len(fit.model.columns.labels(factor)) <= MOST_LEVELS
    ]
    if not pairs:
        return []
    pairs.sort(key=lambda pair: len(fit.model.columns.labels(pair[1])))
    first, *others = (_outcome_by_level(*pair) for pair in pairs[:MOST_FACTORS])
    found: list[Block] = [Paragraph(f"The data at each level of `{pairs[0][1]}`:"), first]
    return [*found, Folded("The data by other factors", others)] if others else found


def _outcome_by_level(subject: Subject, factor: str) -> Table:
    analysis, table = subject.fit.analysis, outcome_by_level(subject, factor)
    outcome = column_name(analysis, subject.name)
    if subject.trials:
        header = [outcome, "Out of", "Share"]
        cells = [[f"{k:,.0f}", f"{n:,.0f}", brief(k / n)] for k, n in table[["successes", "trials"]].to_numpy()]
    else:
        header = [f"Mean of {outcome}", "SD"]
        spread = table["sd"].max() if table["sd"].max() > 0 else table["mean"].std()
        means = to_places(table["mean"], spread)
        if is_date(analysis, subject.name):
            means = list(map(writer(analysis, subject.name), table["mean"]))
        cells = [list(own) for own in zip(means, to_places(table["sd"], spread))]
    rows = [[str(level), f"{count:,}", *own] for (level, count), own in zip(table["rows"].items(), cells)]
    return Table([plain_name(analysis, factor), "Rows", *header], rows)


def extent(analysis: Analysis) -> str:
    groups, rows = level_counts(analysis), counted(analysis.rows_used, "row")
    return f"{rows}, with {joined(groups)}" if groups else rows


def equations(analysis: Analysis) -> list[Block]:
    return [
        Equations(analysis.statements),
        *_shorthands(analysis),
        *(Paragraph(sentence, is_note=True) for sentence in explained(analysis.model)),
        Folded("The model as LaTeX", [Copyable(to_latex(analysis.statements), is_code=True)]),
        *priors(analysis),
    ]


def _shorthands(analysis: Analysis) -> list[Block]:
    if has_usual_range(analysis.statements):
        note = "`between` gives the range that holds the central 95% of a prior, unless `mass` gives another share."
        return [Paragraph(note, is_note=True)]
    return []


def priors(analysis: Analysis) -> list[Block]:
    """Those that have numbers to show, and the curves, areas and relatives. The equations have the rest."""
    sharing: dict[tuple[str, str, str], list[str]] = {}
    # With `by`, each level has its own number of classes, and so its own prior for a share.
    has_own_classes = analysis.levels and any(outcome.classes for outcome in analysis.model.outcomes.values())
    entries = {} if has_own_classes else entry_priors(analysis)
    for name, prior, solved, *numbers in prior_table(analysis).to_numpy():
        text = f"{prior}, improper" if solved == "improper" else solved or prior
        parts = {label: described(law) for label, law in entries.items() if label.startswith(f"{name.strip('`')}[")}
        shown = {label: [part.mean, part.lower, part.upper] for label, part in parts.items()} or {name: numbers}
        for label, (mean, lower, upper) in shown.items():
            if solved or brief(lower) or name.partition("[")[0].strip("`") in analysis.model.processes:
                sharing.setdefault((text, brief(mean), span(brief(lower), brief(upper))), []).append(label)
    rows = [[", ".join(names), *cells] for cells, names in sharing.items()]
    return [Table(["Parameter", "Prior", "Mean", "Central 95%"], rows, left=2)] if rows else []
