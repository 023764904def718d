"""Excel stores the label `1.10` as 1.1, and the history `0110` as 110. Calamine drops the formats with the zeros."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np

from bayesmodels.data.labels import may_be_numbered

_BUILT_IN = {"2": "0.00"}
_STYLES = "xl/styles.xml"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


def restore_zeros(cells: np.ndarray, shown: Iterable[tuple[int, int, str]]) -> None:
    """Cells get the zeros that the sheet shows, in the columns whose meaning depends on them.

    `shown` has a row, a column and the digits that are shown there, as in `0.00` or `1.10`.
    """
    trailing, leading = defaultdict(list), defaultdict(list)
    for row, column, form in shown:
        if row < cells.shape[0] and column < cells.shape[1]:
            text, (digits, _, decimals) = cells[row, column], form.partition(".")
            if (short := re.fullmatch(r"\d+\.(\d+)", text)) and len(short[1]) < len(decimals):
                trailing[column].append((row, text + "0" * (len(decimals) - len(short[1]))))
            elif text.isdecimal() and len(text) < len(digits):
                leading[column].append((row, text.zfill(len(digits))))
    for column, found in trailing.items():
        rows, texts = map(list, zip(*found))
        others, labels = set(np.delete(cells[:, column], rows)), set(cells[:, column])
        twins = {text for row, text in found if cells[row, column] in others}  # one number is shown in two ways
        if any(may_be_numbered(text, labels) for text in twins):
            cells[rows, column] = texts
    for column, found in leading.items():
        rows, texts = map(list, zip(*found))
        others = set(np.delete(cells[:, column], rows))
        are_histories = all(re.fullmatch("[01]+", text) for text in {*texts, *filter(str.isdecimal, others)})
        if (are_histories or others & set(texts)) and not others & set(cells[rows, column]):
            cells[rows, column] = texts


def _padding_styles(book: ZipFile) -> dict[str, str]:
    """The styles that show several decimals or several digits, with their codes, such as `0.00` and `000`."""
    if _STYLES not in book.namelist():
        return {}
    styles = ElementTree.fromstring(book.read(_STYLES))
    own = {form.get("numFmtId", ""): form.get("formatCode", "") for form in styles.iterfind("{*}numFmts/*")}
    codes = [(_BUILT_IN | own).get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/*")]
    return {str(n): code for n, code in enumerate(codes) if re.fullmatch(r"(0\.)?00+", code)}


def padded_cells(book: ZipFile, title: str) -> Iterator[tuple[int, int, str]]:
    """The row and column, from 0, and the format of each number that has such a style."""
    if not (codes := _padding_styles(book)):
        return
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind("{*}sheets/*")
    relation = next(sheet.get(_RELATION) for sheet in sheets if sheet.get("name") == title)
    parts = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next((part.attrib["Target"] for part in parts if part.get("Id") == relation), None)
    if target is None:  # the strict variant of the format names its parts otherwise
        return
    with book.open(target[1:] if target.startswith("/") else f"xl/{target}") as sheet:
        for _, cell in ElementTree.iterparse(sheet):
            code = codes.get(cell.get("s", "0"))
            if code and cell.get("t", "n") == "n" and (place := re.fullmatch(r"([A-Z]+)(\d+)", cell.get("r", ""))):
                column = sum((ord(letter) - ord("A") + 1) * 26**n for n, letter in enumerate(reversed(place[1])))
                yield int(place[2]) - 1, column - 1, code
            cell.clear()
