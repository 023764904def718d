"""New rows that stand for groups other than the fitted ones: unseen groups, or the average group."""

from collections.abc import Set

from bayesmodels.catalog.real import Cauchy, StudentT
from bayesmodels.frontend.fitted_groups import has_fixed_prior
from bayesmodels.frontend.new_rows import OnTable, OutOfReach, can_be_drawn
from bayesmodels.frontend.scope import Names
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As, Columns
from bayesmodels.model.expr import Column, Const, Expr, Ref
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import levels_of
from bayesmodels.model.variables import Unknown


class ForOtherGroups(OnTable):
    """An average group has the mean of each effect. Its hidden states are drawn, as those of an unseen group are."""

    def __init__(self, model: Model, table: Columns, average: Set[str], new: Set[str]) -> None:
        super().__init__(Names.of(model), table, absent_is_new=False)
        self.model, self.average, self.others = model, average, average | new
        self.reached: set[str] = set()
        """Those of these indices that made a difference."""

    def rewrite(self, expr: Expr) -> Expr:
        if isinstance(expr, e.Smooth) and (others := self._others_of(expr)):
            self.reached.update(others)
            return self._of_function(expr, others)
        if not isinstance(expr, Ref) or not (others := self._others_of(expr)):
            return super().rewrite(expr)
        self.reached.update(others)
        unknown = self.names.unknown(expr)
        if unknown.starts:
            what = f"`{unknown.name}` is a chain, which is known only for a fitted `{others[0]}`."
            raise OutOfReach(what, f"Name a fitted `{others[0]}` in each row.")
        if not self.average.isdisjoint(others) and not self.model.priors[unknown.name].discrete:
            return self._mean(expr, unknown)
        if not can_be_drawn(unknown, self.names):
            what = f"the prior of `{unknown.name}` is fixed, so it does not say what another `{others[0]}` is like."
            raise OutOfReach(what, f"Name a fitted `{others[0]}` in each row, or take the average one.")
        subscripts = tuple(
            self._unseen_level(index, subscript) if index in others else self._subscript(subscript, unknown)
            for index, subscript in zip(expr.at.plate.indices, expr.at.args)
        )
        return self._drawn(expr, expr.map(lambda at: e.IndexMap(subscripts, expr.at.plate, origin=expr.at.origin)))

    def _of_function(self, node: e.Smooth, others: list[str]) -> Expr:
        if not node.law.unknowns:
            what = f"the prior of `{node.name}` is fixed, so it does not say what another `{others[0]}` is like."
            raise OutOfReach(what, f"Name a fitted `{others[0]}` in each row.")
        if not self.average.isdisjoint(others):
            return Const(0, origin=node.origin)
        subscripts = tuple(
            self._unseen_level(index, subscript) if index in others else self(subscript)
            for index, subscript in zip(node.at.plate.indices, node.at.args)
        )
        at = e.IndexMap(subscripts, node.at.plate)
        return self._of_new_group(node, node.map(lambda part: at if part is node.at else self(part)))

    def _others_of(self, ref: Ref | e.Smooth) -> list[str]:
        """A level that is picked by its label, as in a[B], stays that one."""
        return [index for index, at in zip(ref.at.plate.indices, ref.at.args) if index in self.others and at.uses]

    def _mean(self, ref: Ref, unknown: Unknown) -> Expr:
        """That of its prior. A fixed one says nothing of the groups, so then that of the fitted levels."""
        if not has_fixed_prior(unknown, self.names):
            law = self._from_law(ref, ref).law
            if law.family in (Cauchy, StudentT) and "loc" in law.arguments:  # these have a centre even with no mean
                return law.arguments["loc"]
            return e.Expected(law, origin=ref.origin)
        kept = {index: at for index, at in zip(ref.at.plate.indices, ref.at.args) if index not in self.average}
        mean = e.Reduce("mean", unknown.ref, unknown.key, e.own_map(levels_of(*kept)), origin=ref.origin)
        return self(e.Lookup(e.IndexMap(tuple(kept.values()), levels_of(*kept)), mean, origin=ref.origin))

    def _unseen_level(self, index: str, subscript: Expr) -> Expr:
        """Past the fitted levels. Rows that share a label share the level."""
        if all(self._has(use.column) for use in subscript.uses):
            return e.apply("+", subscript, Const(len(self.names.columns.labels(index))))
        return self._level_of_each_row(subscript.name if isinstance(subscript, Column) else index)

    def column(self, column: Column) -> Expr:
        if column.way is As.LEVEL and (index := self.names.columns.index_of(column.name)) in self.others:
            what = f"this reads the data of a fitted `{index}`, which another does not have."
            raise OutOfReach(what, f"Name a fitted `{index}` in each row.", column.where)
        return super().column(column)
