"""One column of one table, before it has a type. Most work is done once for each distinct text, not for each row."""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayesmodels.data import formats
from bayesmodels.data.labels import number_in
from bayesmodels.data.tables import Table
from bayesmodels.errors import InputError, Where
from bayesmodels.language.text import number_text
from bayesmodels.language.tokens import normal_name

NA_WORDS = frozenset({"na", "n/a", "#n/a", "n.a.", "nan", "null", "<na>", ".", "?"})
DASHES = frozenset({"-", "--", "–", "—"})
NO_NUMBER = NA_WORDS | DASHES | {"missing"}
"""Among words, the further ones are labels like any other."""
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"))
"""These come along with text that is pasted from a page, or with files that are put end to end."""


def tidy(text: str) -> str:
    return normal_name(" ".join(text.translate(_FULL_WIDTH).split()))


class Cells:
    def __init__(self, table: Table, name: str, keeps_invisible: bool = False) -> None:
        """In a fit of 0.2.0, an invisible character tells two labels apart."""
        self._removed = {} if keeps_invisible else _INVISIBLE
        self.table, self.name, self.raw = table, name, table.cells[name]
        self.is_text = self.raw.dtype.kind != "f"
        self._read: dict[str, np.ndarray] = {}
        if name in table.repeated:
            raise InputError(f"two columns are headed `{name}`.", "Rename or remove one.", Where(table.name))

    def error(self, what: str, positions: np.ndarray, fix: str = "") -> InputError:
        first, column = self.raw.iloc[positions[0]], f"`{self.name}`"
        if headers := self.table.stacked.get(self.name):
            origins = np.array(headers)[positions % len(headers)]
            column, positions = f"`{origins[0]}` (of {column})", positions[origins == origins[0]]
        shown = first[:60] if self.is_text else number_text(first).replace("nan", "")
        text = f"column {column} {what}, in {self.table.rows(positions)}" + (f" (`{shown}`)." if shown else ".")
        return InputError(text, fix, Where(self.table.name))

    def refuse(self, is_bad: np.ndarray | pd.Series, what: str, fix: str) -> None:
        """Raises an error that names the rows, if any of `texts` is bad."""
        if is_bad.any():
            raise self.error(what, np.flatnonzero(np.asarray(is_bad)[self.codes]), fix)

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, pd.Series]:
        codes, values = pd.factorize(self.raw, use_na_sentinel=False)
        if not self.is_text:
            return codes, pd.Series(["" if v != v else number_text(v) for v in values.tolist()], dtype=str)
        texts = pd.Series(values, dtype=str)
        if (untidy := texts.str.contains(r"[^ -~]|  |^ | $")).any():
            tidied = texts[untidy].map(lambda text: tidy(text.translate(self._removed)))
            merged, values = pd.factorize(texts.mask(untidy, tidied))
            return merged[codes], pd.Series(values, dtype=str)
        return codes, texts

    @property
    def codes(self) -> np.ndarray:
        """Each row's position in `texts`."""
        return self._distinct[0]

    @property
    def texts(self) -> pd.Series:
        return self._distinct[1]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.texts))

    @cached_property
    def plain(self) -> np.ndarray | None:
        """Each row's number, if all are written as a program writes them. This spares most columns the rest."""
        if not self.is_text:
            return self.raw.to_numpy()
        try:
            for cells in (self.raw.head(100), self.raw):  # a cast that fails is slow, so the first few go ahead
                numbers = formats.to_floats(cells.mask(cells.isin(["", "NA"])))
            return numbers
        except ValueError:
            return None

    def read(self, forms: tuple[str, ...]) -> list[np.ndarray]:
        """The numbers of `texts`, in each format."""
        if unread := tuple(form for form in forms if form not in self._read):
            self._read |= formats.read(self.texts, unread)
        return [self._read[form] for form in forms]

    @cached_property
    def _lower(self) -> pa.Array:
        return pc.utf8_lower(pa.array(self.texts, pa.large_string()))

    def among(self, words: frozenset[str]) -> np.ndarray:
        """Which of `texts` are one of these lower-case words."""
        return np.array(pc.is_in(self._lower, pa.array(words, pa.large_string())))

    def declared(self, missing: tuple[str, ...] | None) -> np.ndarray:
        """Which of `texts` are blank, or one of the user's codes. The code -999 is also `-999.0`."""
        found = self.among(frozenset({"", *(code.lower() for code in missing or ())}))
        if numbers := [number for code in missing or () if (number := number_in(code)) is not None]:
            # Only in the style that reads most of the column, or else 9.999 would be the code 9999.
            readings = np.array(self.read(formats.NUMBER_FORMATS))
            scores = (~np.isnan(readings)).sum(axis=1)
            is_code = np.isin(readings, numbers)
            is_unread = np.isnan(readings[scores.argmax()])
            return found | is_code[scores == scores.max()].any(axis=0) | (is_unread & is_code.any(axis=0))
        return found

    def present(self, missing: tuple[str, ...] | None) -> np.ndarray:
        """Which of `texts` should be a value, in a column of anything but words."""
        return ~(self.declared(missing) | self.among(NO_NUMBER))
