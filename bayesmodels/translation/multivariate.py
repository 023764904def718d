"""Puts back together the Dirichlet and MvNormal priors that `frontend/multivariate.py` took apart."""

from functools import partial

import numpy as np

from bayesmodels.model import expr as e
from bayesmodels.model.expr import Expr
from bayesmodels.model.model import Model
from bayesmodels.model.variables import Unknown
from bayesmodels.records import frozen
from bayesmodels.translation.code import Code, call, listed, literal, quoted, stacked
from bayesmodels.translation.expressions import Writer
from bayesmodels.translation.free import cholesky_factors, defined
from bayesmodels.translation.transforms import has_few_rows

SCORE = "@score"


@frozen()
class Shares:
    name: str
    sticks: list[Unknown]

    @property
    def unknowns(self) -> list[str]:
        return [stick.name for stick in self.sticks]

    @property
    def arguments(self) -> list[Expr]:
        return [*(stick.law.arguments["a"] for stick in self.sticks), self.sticks[-1].law.arguments["b"]]

    def declare(self, writer: Writer) -> None:
        script = writer.script
        entries = [own.name for own in e.unwrap(script.model.definitions[self.name]).inline if isinstance(own, e.Named)]
        dimension = script.add_dimension(f"{self.name}_entry", [own[len(self.name) + 1 : -1] for own in entries])
        (identifier, title), a = (
            script.own(self.name),
            [writer.code(own, script.model.single) for own in self.arguments],
        )
        writer.assign(identifier, call("pm.Dirichlet", title, a=stacked(a), dims=quoted(dimension)))
        script.add_free(
            script.own_name(self.name), script.model.single, partial(defined, script.model, entries), dimension
        )
        writer.lengths[identifier] = len(entries)
        script.shares.add(identifier)
        script.assigned.update(entries)
        writer.given |= {entry: Code(f"{identifier}[{k}]") for k, entry in enumerate(entries)}
        for k, name in enumerate(self.unknowns):
            writer.values[name] = Code(f"{identifier}[{k}]") / Code(f"{identifier}[{k}:].sum()")


@frozen()
class Correlated:
    effects: list[Unknown]
    means: list[Expr]
    sds: list[Expr]
    partials: list[Unknown]
    """The parts of an LKJ prior. Without one, two effects have the correlation `rho`."""
    rho: Expr

    @property
    def unknowns(self) -> list[str]:
        return [unknown.name for unknown in (*self.partials, *self.effects)]

    @property
    def arguments(self) -> list[Expr]:
        # The last partial correlation is Beta(eta, eta).
        return [*self.means, *self.sds, self.partials[-1].law.arguments["a"] if self.partials else self.rho]

    def declare(self, writer: Writer) -> None:
        script, model, names = writer.script, writer.script.model, [effect.name for effect in self.effects]
        plate, stem = model.plate_of(names[0]), "_".join(names)
        dimension, last = script.add_dimension(f"{stem}_entry", names), writer.code(self.arguments[-1], model.single)
        if self.partials:
            matrix = str(self.partials[0].part_of)
            columns, part = script.add_dimension(f"{matrix}_column", names), script.name(f"{matrix}_cholesky")
            script.add_free(
                part, model.single, partial(cholesky_factors, model, matrix, len(names)), dimension, columns
            )
            dims = Code(f"({quoted(dimension)}, {quoted(columns)})")
            factor = writer.named(
                f"{matrix}_cholesky", call("pm.LKJCorr", quoted(part), n=len(names), eta=last, dims=dims)
            )
            for i, j in zip(*np.triu_indices(len(names), 1)):
                writer.given[f"{matrix}[{names[i]},{names[j]}]"] = Code(f"pt.dot({factor}[{i}], {factor}[{j}])")
        else:
            factor = call("pt.stacklists", listed([listed([1, 0]), listed([last, np.sqrt(1 - last * last)])]))
        sds = call("pt.stack", listed([writer.code(sd, model.single) for sd in self.sds])).then("[:, None]")
        keywords = {"mu": stacked([writer.code(mean, plate) for mean in self.means]), "chol": sds * factor}
        own = quoted(dimension)
        keywords["dims"] = own if plate.key.is_single else Code(f"({script.dims(plate)['dims']}, {own})")
        if has_few_rows(model, names[0]) and any(sd.unknowns for sd in self.sds):
            keywords["default_transform"] = Code("NonCentredJointly()")
        together = script.name(stem)
        script.add_free(together, plate, lambda draws: np.stack([draws[name] for name in names], axis=-1), dimension)
        whole = writer.named(stem, call("pm.MvNormal", quoted(together), **keywords))
        for k, name in enumerate(names):
            identifier, title = script.own(name)
            entry = whole.then(f"[..., {literal(k)}]", varies=not plate.key.is_single)
            writer.values[name] = writer.assign(
                identifier, call("pm.Deterministic", title, entry, **script.dims(plate))
            )


def joint_priors(model: Model, hidden: frozenset[str]) -> dict[str, Shares | Correlated]:
    """For each unknown that is part of one. Those that PyMC cannot state whole stay as their parts."""
    found: list[Shares | Correlated] = []
    for name, definition in model.definitions.items():
        sticks = [unknown for unknown in model.unknowns.values() if unknown.part_of == name]
        if sticks and definition.type is e.Type.LIST:
            found.append(Shares(name, sorted(sticks, key=lambda stick: int(stick.name.rpartition("@")[2]))))
    scored = [unknown for unknown in model.unknowns.values() if unknown.name + SCORE in model.definitions]
    followed = {name for unknown in scored for name in _taken_apart(unknown)[1]}
    found += filter(None, (_correlated(model, unknown) for unknown in scored if unknown.name not in followed))
    whole = (own for own in found if _stands_alone(own, model, hidden))
    return {name: own for own in whole for name in own.unknowns}


def _stands_alone(prior: Shares | Correlated, model: Model, hidden: frozenset[str]) -> bool:
    parents = frozenset().union(*(argument.unknowns for argument in prior.arguments))
    return parents.isdisjoint(hidden) and set(model.ancestors(parents)).isdisjoint(prior.unknowns)


def _taken_apart(effect: Unknown) -> tuple[Expr, dict[str, Expr]]:
    """Its mean is its own, plus its sd times a weight times the score of each earlier effect."""
    mean, weights = effect.law.arguments["mean"], dict[str, Expr]()
    while True:
        match mean:
            case e.Apply("+", (rest, e.Apply("*", (e.Apply("*", (_, weight)), e.Named(name=score))))) if score.endswith(
                SCORE
            ):
                mean, weights = rest, {score.removesuffix(SCORE): weight} | weights
            case _:
                return mean, weights


def _correlated(model: Model, last: Unknown) -> Correlated | None:
    weights = _taken_apart(last)[1]
    if not weights or not weights.keys() <= model.unknowns.keys():
        return None
    effects = [*map(model.unknowns.__getitem__, weights), last]
    widths = [effect.law.arguments["sd"] for effect in effects]
    sds = [widths[0], *(width.inline[0] for width in widths[1:])]
    rho = next(iter(weights.values()))
    stem = rho.name.rpartition("@")[0] if isinstance(rho, e.Named) else ""
    partials = [unknown for unknown in model.unknowns.values() if unknown.part_of == stem]
    # An effect whose sd is pinned to 0 leaves a larger matrix than there are effects.
    is_whole = len(partials) == len(effects) * len(weights) // 2 or not partials
    if not is_whole or any(effect.starts for effect in effects) or any(own.uses for own in (*sds, rho)):
        return None
    partials.sort(key=lambda own: own.name == f"{stem}@{effects[-2].name},{last.name}")
    return Correlated(effects, [_taken_apart(effect)[0] for effect in effects], sds, partials, e.unwrap(rho))
