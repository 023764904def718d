"""Writes unknowns that run along a clock: their draws, step by step, and the variables of the continuous ones."""

from dataclasses import replace

import numpy as np

from bayesmodels.catalog.choices import Exactly
from bayesmodels.catalog.real import Normal
from bayesmodels.elimination.paths import Path
from bayesmodels.elimination.structure import slope
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Const, Ref
from bayesmodels.model.factors import Factor
from bayesmodels.model.plates import Part
from bayesmodels.model.stand_ins import with_replaced
from bayesmodels.translation.code import Code, call, listed, literal, quoted
from bayesmodels.translation.expressions import Writer
from bayesmodels.translation.laws import Laws
from bayesmodels.translation.script import Script
from bayesmodels.translation.sums import Sums
from bayesmodels.translation.transforms import to_bounds


def declare_chains(names: list[str], writer: Writer) -> None:
    """`names` rest on each other's past. The last continuous one has the density of all."""
    script, model = writer.script, writer.script.model
    if len(names) == 1 and names[0] not in writer.hidden and _declare_native(Path(model, names[0]), writer):
        return
    draws = _draws(names, writer)
    continuous = [name for name in names if name not in writer.hidden]
    writer.values |= {name: writer.assign(script.own(name)[0], draws[name]) for name in names if name in writer.hidden}
    for name in continuous:
        path, (identifier, title) = Path(model, name), script.own(name)
        plate, draw, dims = model.plate_of(name), draws[name], script.dims(model.plate_of(name))
        free = np.sort(np.concatenate([own.members for own in path.statements if own.bounded]))
        own_identifier, own_title = identifier, title
        if len(free) < plate.size:  # the steps that are given with `=` are no part of the variable
            own_identifier, (own_title, dims) = script.identifier(f"{name}_free"), _free_steps(name, free, script)
            draw = draw.at(script.constant(f"{name}_free_members", free))
        else:
            script.add_free_unknown(name)
        inner = writer.inner()
        inner.values[name] = _assembled(path, Code(own_identifier, varies=True), free, inner)
        factors = [f for own in continuous for f in model.prior_factors(own)] if name == continuous[-1] else []
        factors = [f for f in factors if f.law.family is not Exactly and f.unknowns.isdisjoint(writer.hidden)]
        terms = [Sums(inner, {}).log_density(factor).then(".sum()") for factor in factors]
        total = inner.assign(script.identifier(f"{name}_prior"), terms[0] if terms else call("pt.zeros", Code("()")))
        inner.lines += [f"{total} += {term}" for term in terms[1:]]
        # PyMC's transforms want a term for each step, and only the sum counts.
        logp = inner.define(f"{name}_logp", [own_identifier], call("pt.full", len(free), total / len(free)))
        bounds = [own.bounded.law.bounds() for own in path.statements if own.bounded]
        transform = to_bounds(min(np.min(own[0]) for own in bounds), max(np.max(own[1]) for own in bounds))
        if name in model.improper:
            inside = next(own.bounded for own in path.statements if own.bounded).constrain(np.zeros(1))[0]
            transform["initval"] = call("np.full", len(free), inside[0])  # PyMC would start at a draw
        variable = call("custom", own_title, draw, *logp, class_name=quoted("Chain"), **dims, **transform)
        value = writer.assign(own_identifier, replace(variable, varies=True))
        if len(free) < plate.size:
            whole = _assembled(path, value, free, writer)
            value = writer.assign(identifier, call("pm.Deterministic", title, whole, **script.dims(plate)))
        writer.values[name] = value


def _free_steps(name: str, free: np.ndarray, script: Script) -> tuple[Code, dict[str, Code]]:
    """The quoted name and the `dims` of a variable that has only these members of a chain."""
    part, labels = script.name(f"{name}_free"), script.model.plate_of(name).labels
    dimension = script.add_dimension(f"{name}_free_step", [labels[member] for member in free])
    script.add_free(part, script.model.single, lambda draws: draws[name][:, free], dimension)
    return quoted(part), {"dims": quoted(dimension)}


def _assembled(path: Path, value: Code, free: np.ndarray, writer: Writer) -> Code:
    plate = path.timeline.plate
    if len(free) == plate.size:
        return value
    whole = Code(f"pt.zeros({plate.size})", varies=True)
    whole = whole.at(writer.script.constant(f"{path.name}_free_members", free)).then(f".set({value})")
    for own in (own for own in path.statements if not own.bounded):
        given = writer.code(own.factor.law.arguments["value"], own.factor.plate)
        whole = whole.at(writer.script.constant(f"{path.name}_start_members", own.members)).then(f".set({given})")
    return writer.named(f"{path.name}_whole", whole)


def _draws(names: list[str], writer: Writer) -> dict[str, Code]:
    script, model, inner = writer.script, writer.script.model, writer.inner()
    identifiers = [script.own(name)[0] for name in names]
    inner.values |= {name: Code(identifier, varies=True) for name, identifier in zip(names, identifiers)}
    step, now, last = script.identifier("step"), Code(script.identifier("now"), varies=True), 0
    for name, identifier in zip(names, identifiers):
        for factor in model.prior_factors(name):
            assert isinstance(factor.plate, Part)
            part = script.part_name(factor.plate, name if factor.law is model.unknowns[name].law else f"{name}_start")
            steps = _steps(factor).astype(np.int64)
            last, inner.memo, inner.picks = max(last, int(steps.max())), {}, {factor.plate: now}
            inner.assign(now.text, Code(f"pt.eq({script.constant(f'{part}_step', steps)}, {step}).nonzero()[0]"))
            if factor.law.family is Exactly:
                draw = inner.code(factor.law.arguments["value"], factor.plate)
            else:
                draw = Laws(inner, factor.plate).draw(factor.law)
            assert isinstance(factor.value, Ref)
            inner.assign(identifier, Code(f"{identifier}[{inner.code(factor.value.at, factor.plate)}].set({draw})"))
    function = inner.define(f"{names[0]}_advance", [step, *identifiers], listed(list(map(Code, identifiers))))
    sizes = listed([model.plate_of(name).size for name in names])
    drawn = replace(call("unroll", function[0], last + 1, sizes, *function[1:]), varies=True)
    drawn = writer.named("paths", drawn) if names[1:] else drawn
    return {name: drawn.then(f"[{position}]") for position, name in enumerate(names)}


def _steps(factor: Factor) -> np.ndarray:
    clock = next(index for index in factor.plate.key.indices if index in factor.plates.columns.clocks)
    return factor.plate.values(Use(clock, As.LEVEL))


def _declare_native(path: Path, writer: Writer) -> bool:
    """One series that starts Normal, and whose every later step is alike, is a random walk or an AR(1)."""
    script, unknown = writer.script, path.model.unknowns[path.name]
    if len(path.statements) != 2 or path.timeline.group.any() or unknown.parents & writer.hidden:
        return False
    general, start = (statement.factor for statement in path.statements)
    is_plain = all(own.law.family is Normal and not own.law.form for own in (general, start))
    if not is_plain or not path.statements[0].is_autoregressive or path.statements[1].members.tolist() != [0]:
        return False
    mean, sd = general.law.arguments["mean"], general.law.arguments["sd"]
    shift = with_replaced(general.law, {ref: Const(0) for ref in general.refs if ref.name == path.name})
    parts = [shift.arguments["mean"], slope(mean, path.name), sd]
    if any(part.uses for part in (*parts, start.law)):
        return False
    drift, persistence, sigma = (writer.code(part, path.model.single) for part in parts)
    first = Laws(writer, path.model.single).dist(start.law).unnamed()
    identifier, title = script.own(path.name)
    common = {"sigma": sigma, "init_dist": first, **script.dims(path.timeline.plate)}
    if persistence.value == 1:
        variable = call("pm.GaussianRandomWalk", title, mu=drift, **common)
    else:
        rho = listed([drift, persistence])
        variable = call("pm.AR", title, rho=rho, constant=Code("True"), ar_order=literal(1), **common)
    script.add_free_unknown(path.name)
    writer.values[path.name] = writer.assign(identifier, replace(variable, varies=True))
    return True
