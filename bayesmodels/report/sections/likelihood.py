"""The maximum-likelihood estimates beside the posterior."""

from bayesmodels.report.blocks import Block, Bullets, Paragraph, Table
from bayesmodels.report.findings import Findings
from bayesmodels.report.wording import mass, summarised
from bayesmodels.results.description.levels import members_of


def blocks(findings: Findings) -> list[Block]:
    fit, best = findings.fit, findings.best
    labels = (
        [label for name in fit.model.reported for _, label in members_of(fit.model, name)] if len(best.table) else []
    )
    table = best.table.loc[[label for label in labels if label in best.table.index]]
    if table.empty:
        return [Paragraph(best.note)] if best.note and best.table.empty else []
    rows = []
    for label, (value, _, lower, upper) in zip(table.index, table.to_numpy()):
        row = fit.summary.loc[label]
        mean, _, credible = summarised(row)
        errors = dict.fromkeys(["mcse_mean", "mcse_lower", "mcse_upper"], row["mcse_mean"])
        peak, _, confidence = summarised({"mean": value, "sd": row["sd"], "lower": lower, "upper": upper, **errors})
        rows.append([label, f"{mean} ({credible})", f"{peak} ({confidence})" if confidence else peak])
    interval, share = fit.analysis.config.interval, mass(fit.analysis)
    return [
        Table(["Parameter", f"Posterior mean ({interval})", f"Maximum likelihood ({share} confidence interval)"], rows),
        Bullets(
            [
                f"The {interval} is about this study: given the model, the priors and these data, "
                f"the parameter lies in it with probability {share}.",
                f"The confidence interval is about the procedure: in repeated studies, about {share} of such "
                "intervals would hold the true value. It gives no probability to this one interval.",
            ]
        ),
        Paragraph(best.note, is_note=True),
    ]
