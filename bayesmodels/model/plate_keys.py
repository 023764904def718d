"""The names of plates, which hold for any data."""

from enum import Enum, auto

from bayesmodels.errors import listing
from bayesmodels.records import frozen


class Of(Enum):
    LEVELS = auto()
    ROWS = auto()
    GAPS = auto()
    ENTRIES = auto()
    TABLE = auto()


@frozen()
class PlateKey:
    """How an expression names a plate, whatever the data."""

    kind: Of
    indices: tuple[str, ...] = ()
    owner: str = ""
    """The outcome, list or table that it belongs to; for levels, a chain that does not have every step."""

    @property
    def is_single(self) -> bool:
        return self == SINGLE

    @property
    def begins_late(self) -> bool:
        return self.kind is Of.LEVELS and bool(self.owner)

    def __str__(self) -> str:
        return listing(self.indices) or self.owner or "row"


SINGLE = PlateKey(Of.LEVELS)
ROWS_USED = PlateKey(Of.ROWS)


def levels_of(*indices: str) -> PlateKey:
    return PlateKey(Of.LEVELS, indices)


def rows_of(outcome: str) -> PlateKey:
    return PlateKey(Of.ROWS, owner=outcome)


def gaps_of(outcome: str) -> PlateKey:
    return PlateKey(Of.GAPS, owner=outcome)


def entries_of(name: str) -> PlateKey:
    return PlateKey(Of.ENTRIES, owner=name)


def table_of(name: str, *indices: str) -> PlateKey:
    """A further table's rows, or the levels of some of its columns."""
    return PlateKey(Of.TABLE, indices, name)
