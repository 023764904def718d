"""What is decided about a column, once and on all its cells. Levels of `by`, new data and saved fits reuse it."""

from dataclasses import asdict
from enum import Enum
from typing import Any

from bayesmodels.records import frozen


class Kind(Enum):
    NUMBER = "number"
    CONDITION = "condition"
    LABEL = "label"
    DATE = "date"
    TIMESTAMP = "timestamp"
    TIME = "time"


DATED = (Kind.DATE, Kind.TIMESTAMP)


@frozen()
class ColumnType:
    kind: Kind
    levels: tuple[str, ...] = ()
    missing: tuple[str, ...] | None = None
    """The codes that the user declared. None says nothing, and an empty tuple says that there are none."""
    formats: tuple[str, ...] = ()
    """Those of `data.formats` that fit the cells; none for plain whole numbers. If they disagree, it is ambiguous."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"kind": self.kind.value}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "ColumnType":
        missing = None if saved["missing"] is None else tuple(saved["missing"])
        return cls(Kind(saved["kind"]), tuple(saved["levels"]), missing, tuple(saved["formats"]))
