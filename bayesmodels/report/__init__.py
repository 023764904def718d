"""Tables and figures to HTML, through templates."""

from typing import Any


def render(fit: Any, sweep: Any) -> str:
    from jinja2 import Environment, PackageLoader

    template = Environment(loader=PackageLoader("bayesmodels.report"), autoescape=True).get_template("page.html")
    table = sweep.table.head(200).round(4)
    rows = [table.columns, *table.to_numpy()]
    return template.render(title=fit.analysis.title, problems=fit.problems, rows=rows, conclusions=sweep.conclusions)


render_levels = render
