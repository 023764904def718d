"""Reads the cells that a fit of 0.2.0 holds as that release did, since its draws follow the order of its labels."""

import re
from dataclasses import replace

import numpy as np

from bayesmodels.config.schema import ColumnSettings
from bayesmodels.data.cells import NA_WORDS, Cells
from bayesmodels.data.decide import decide, settled
from bayesmodels.data.formats import INITIALS, POINT, SINCE_FORMAT_2, WORDS, YES_NO
from bayesmodels.data.labels import natural_order, value
from bayesmodels.data.reading import Reading, arranged
from bayesmodels.data.tables import fold
from bayesmodels.data.types import DATED, ColumnType, Kind


class OldReading(Reading):
    """An index was its text, `NA` included. Any other column was its numbers, if it had them."""

    meaning = staticmethod(value)

    def __init__(self, cells: Cells, settings: ColumnSettings, is_index: bool) -> None:
        type, self._is_index = decide(cells, settings) if settings.levels else _old_type(cells), is_index
        if not type.levels and (is_index or type.kind is Kind.LABEL):
            type = replace(type, missing=() if is_index else tuple(sorted(NA_WORDS)))
        super().__init__(cells, type)
        if WORDS in type.formats:
            self.values = cells.texts.str.lower().map(YES_NO | INITIALS | {"0": 0, "1": 1}).to_numpy(dtype=float)

    def numbers(self, positions: np.ndarray) -> np.ndarray:
        if self.type.levels and len(self.type.levels) != 2:
            return OldReading(self.cells, ColumnSettings(), is_index=False).numbers(positions)
        return super().numbers(positions)

    def _arranged(self, texts: list[str], numbers: np.ndarray) -> tuple[list[str], list[int]]:
        if not (self._is_index or np.isnan(numbers).any()):
            return arranged(texts, numbers.tolist())
        first: dict[str, str] = {}
        return arranged(texts, [natural_order(first.setdefault(re.sub(r"\.0*$", "", fold(t)), t)) for t in texts])


def _old_type(cells: Cells) -> ColumnType:
    """Digits could mix with yes and no. Times, and timestamps other than ISO's, were words."""
    type, present = settled(cells, decide(cells, ColumnSettings())), cells.present(None)
    if cells.plain is not None:
        return replace(type, formats=(POINT,))
    texts = cells.texts[present]
    words = set(texts.str.lower()) - {"0", "1"}
    if words and any(words <= {*YES_NO, *initials} for initials in ("yn", "tf")):
        return ColumnType(Kind.CONDITION, formats=(WORDS,))
    clock = r"(:[\d:.]+Z?)?" if "ISO8601" in type.formats else ""
    is_new = type.kind is Kind.TIME or (type.kind in DATED and not texts.str.fullmatch(f"[^:]*{clock}").all())
    is_new = is_new or (type.kind in DATED and set(type.formats) <= set(SINCE_FORMAT_2))
    has_strays = np.isnan(cells.read(type.formats or (POINT,))[0][present]).any()
    return ColumnType(Kind.LABEL) if is_new or has_strays else type
