"""Tables and records as text, and back."""

import csv
import io
import json
import math
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesmodels.errors import InputError, Where

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

SPREADSHEETS, PARQUET = (".xlsx", ".xlsm", ".xls", ".ods"), (".parquet", ".pq")
PICTURES = ("pdf", "png", "svg")
CELLS_AT_ONCE = 200_000
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def file_and_sheet(path: Path) -> tuple[Path, str | None]:
    """`survey.xlsx#Sites` names one sheet of a workbook."""
    pattern = f"(.+?(?:{'|'.join(map(re.escape, SPREADSHEETS))}))#(.+)"
    if (parts := re.fullmatch(pattern, path.name, re.IGNORECASE)) and not os.path.exists(path):
        return path.with_name(parts[1]), parts[2]
    return path, None


def write_whole(path: Path, content: bytes) -> None:
    """For a file that is new, or in a private folder. Results go through `Output`."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        fix = "Free some space, or choose another folder."
        raise InputError(f"cannot write this file: {error.strerror}.", fix, Where(str(path))) from None


def csv_text(table: "pd.DataFrame") -> str:
    """The table at full precision, with no cell that a spreadsheet would run as a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, table.columns))
    step = max(1, CELLS_AT_ONCE // max(table.shape[1], 1))
    for start in range(0, len(table), step):
        writer.writerows(zip(*(_cells(column) for _, column in table.iloc[start : start + step].items())))
    return text.getvalue()


def with_first_cell(cell: str, rows: str) -> str:
    """Rows that `csv_text` wrote, each with this cell in front."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow([_inert(cell), ""])
    start, pieces = line.getvalue().removesuffix("\n"), rows.split('"')
    pieces[::2] = [piece.replace("\n", f"\n{start}") for piece in pieces[::2]]  # a quoted line break ends no row
    return (start + '"'.join(pieces)).removesuffix(start)


def _cells(column: "pd.Series") -> list[Any]:
    """As `to_csv` spells them."""
    if column.dtype == float:
        return _spelled(column.to_numpy())
    cells = column.astype(str).tolist() if column.dtype.kind in "biufmM" else map(_inert, column.tolist())
    return ["" if is_missing else cell for cell, is_missing in zip(cells, column.isna().tolist())]


def _spelled(numbers: "np.ndarray") -> list[str]:
    """Arrow finds the digits of `repr` in a fifth of its time, but has other rules for ".0" and for exponents."""
    import numpy as np
    import pyarrow as pa

    texts, sizes = pa.array(numbers).cast(pa.string()).to_numpy(zero_copy_only=False), np.abs(numbers)
    differs = ~((sizes >= 1e-4) & (sizes < 1e9)) | (sizes == np.floor(sizes))
    texts[differs] = list(map(repr, numbers[differs].tolist()))
    texts[np.isnan(numbers)] = ""
    return texts.tolist()


def read_csv(path: Path, texts: list[str]) -> "pd.DataFrame":
    """Reads back a table that `csv_text` wrote. Its first column is text too."""
    import pandas as pd

    texts = list({pd.read_csv(path, nrows=0).columns[0], *texts})
    table = pd.read_csv(path, dtype=dict.fromkeys(texts, str), keep_default_na=False, na_values="")
    for column in texts:  # without the quote that keeps a spreadsheet from running a label
        table[column] = table[column].fillna("").str.replace(r"^'(?=\s*[=+\-@])", "", regex=True)
    return table


def _inert(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell)
    return f"'{cell}" if is_formula and not re.fullmatch(r"[+-]?[\d.,]+([eE][+-]?\d+)?", cell) else cell


def json_text(document: Any) -> str:
    """Strict JSON: a number that is not finite becomes null."""
    return json.dumps(_finite(document), indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def read_json(path: Path) -> dict[str, Any]:
    """One of our own records, or nothing if it is missing or damaged, so that its work is done again."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_text(encoding="utf-8")))
    return {}


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def file_name(text: str) -> str:
    """Users' text as a name that stays inside its folder."""
    name = re.sub(r"[^\w-]+", "_", text).strip("_-")[:60] or "unnamed"
    is_device = sys.platform == "win32" and re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name)
    return f"{name}_" if is_device else name
