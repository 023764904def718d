"""What makes a level that the fit does not have the same one, wherever a question mentions it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesmodels.catalog.hashing import hash_bits
from bayesmodels.data.labels import positions_among, spelling
from bayesmodels.model.columns import As
from bayesmodels.model.expr import Const, Expr, IndexMap, Lookup, Reduce, Type, Unseen, walk
from bayesmodels.model.likeness import are_alike
from bayesmodels.model.plate_keys import Of, table_of
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.plates import Plate
from bayesmodels.model.variables import Quantity

if TYPE_CHECKING:
    from bayesmodels.model.evaluate import Evaluator


def level_keys(evaluate: "Evaluator", at: IndexMap) -> np.ndarray:
    """A hash of each member's levels. Each table numbers its unseen labels in its own way, so their text counts."""
    if (key := ("level keys", at)) not in evaluate.plate.computed:
        keys = np.zeros(evaluate.plate.size, np.uint64)
        for index, subscript in zip(at.plate.indices, at.args):
            keys = hash_bits(keys + _keys_of(evaluate, index, subscript))
        evaluate.plate.computed[key] = keys
    return evaluate.plate.computed[key]


def subscripts_of(evaluate: "Evaluator", at: IndexMap) -> list[np.ndarray]:
    """As the plate that `at` leads to numbers them. Between a table and anything else, they go by their labels."""
    plates, here = evaluate.plates, evaluate.plate.key
    codes = [evaluate(subscript) for subscript in at.args]
    if at.plate.kind is not Of.TABLE or (here.kind is Of.TABLE and here.owner == at.plate.owner):
        return codes
    ours, theirs = plates.columns_of(here), plates.columns_of(at.plate)
    for slot, (index, subscript) in enumerate(zip(at.plate.indices, at.args)):
        if subscript.type is Type.LABEL and not theirs.counts_steps(index):
            found = np.array([*positions_among(ours.labels(index), theirs.labels(index)), -1.0])
            codes[slot] = found[np.where(codes[slot] < len(found), codes[slot], -1).astype(np.int64)]
    return codes


def level_ranks(keys: np.ndarray, rng: np.random.Generator, draws: int) -> np.ndarray:
    """Draws by keys, uniform between 0 and 1. Each depends on its own key alone."""
    bits = hash_bits(rng.integers(2**64, size=(draws, 1), dtype=np.uint64) ^ keys) >> np.uint64(12)
    return (bits + 0.5) / 2**52


def read_in_one_way(plates: Plates, quantities: Sequence[Quantity]) -> frozenset[str]:
    """The unknowns whose unseen levels are all drawn on one table, by the same subscripts and from the same prior."""
    placed = [(quantity.expr, quantity.plate) for quantity in quantities]
    for node in walk(*(quantity.expr for quantity in quantities)):
        if isinstance(node, Lookup | Reduce) and node.is_random:
            plate = plates[node.plate if isinstance(node, Reduce) else node.at.plate]
            placed += [(part, plate) for part in node.elsewhere]
    first: dict[str, tuple[Unseen, Plate]] = {}
    recurring = set()
    for expr, plate in placed:
        for node in walk(expr, inline_only=True) if expr.is_random else ():
            if isinstance(node, Unseen) and (name := node.ref.name) not in recurring:
                mention = node, plate
                if plate.key.kind is not Of.TABLE or not are_alike(first.setdefault(name, mention), mention):
                    recurring.add(name)
    return frozenset(first.keys() - recurring)


def _keys_of(evaluate: "Evaluator", index: str, subscript: Expr) -> np.ndarray:
    fitted, key = evaluate.plates.columns, evaluate.plate.key
    codes = np.nan_to_num(evaluate.at_members(subscript), nan=-1).astype(np.int64)
    keys = codes.astype(np.uint64)
    if key.kind is Of.TABLE and any(use.way is As.ROW for use in subscript.uses):
        return keys + _hashed([key.owner])
    if fitted.counts_steps(index):  # a clock's steps are numbered alike everywhere
        return keys
    count = len(fitted.labels(index))
    if isinstance(subscript, Const) and subscript.origin:
        keys[codes >= count] = count if subscript.text == "new" else _hashed([subscript.text])
    elif key.kind is Of.TABLE:
        labels = evaluate.plates.tables[key.owner].labels(index)
        is_unseen = (codes >= count) & (codes < len(labels))
        if (hashes := ("label hashes", index)) not in (kept := evaluate.plates[table_of(key.owner)].computed):
            kept[hashes] = _hashed(labels[count:])
        keys[is_unseen] = kept[hashes][codes[is_unseen] - count]
    return keys


def _hashed(labels: list[str]) -> np.ndarray:
    """Two tables may spell a label in two ways. Within one, `7` and `007` stay two."""
    spelled = pd.Series(list(map(spelling, labels)), dtype=object)
    return pd.util.hash_array(np.where(spelled.duplicated(keep=False), np.array(labels, object), spelled))
