"""Writes groups of arrays as netCDF-4, which is HDF5 with a dimension scale for each dimension.

Importing xarray takes longer than a small fit. So does its writer, which also holds a large file in memory twice.
Tests hold this one to it.
"""

import io
from collections.abc import Buffer
from concurrent.futures import ThreadPoolExecutor
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels.records import frozen

if TYPE_CHECKING:
    import h5py
    import xarray as xr

UNLABELLED = "This is a netCDF dimension but not a netCDF variable.{:10}"
"""The name by which netCDF knows a scale that holds no coordinates."""


@frozen()
class Group:
    variables: dict[str, tuple[list[str], np.ndarray]]
    """Each one's dimensions and values: numbers, truth values or text."""
    labels: dict[str, Any] = field(default_factory=dict)
    """By dimension."""
    attributes: dict[str, Any] = field(default_factory=dict)

    def dataset(self) -> "xr.Dataset":
        import xarray as xr

        return xr.Dataset(self.variables, self.labels, self.attributes)


class _File(io.FileIO):
    """HDF5 cannot close a file once a write has failed, so the failure is kept from it, and raised on closing."""

    failure: OSError | None = None

    def write(self, content: Buffer) -> int:
        left = whole = memoryview(content).cast("B")
        try:
            while left and not self.failure:
                left = left[super().write(left) :]
        except OSError as error:
            self.failure = error
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.failure = self.failure or error
            return 0

    def __exit__(self, *_: object) -> None:
        self.close()
        if self.failure:
            raise self.failure


def write_groups(path: Path, groups: dict[str, Group]) -> None:
    """Each group has its own dimensions."""
    import h5py

    def write() -> None:
        with _File(path, "w+") as raw, h5py.File(raw, "w", track_order=True) as file:
            for name, group in groups.items():
                _write_group(file.create_group(name, track_order=True), group)

    with ThreadPoolExecutor(1) as pool:  # Ctrl-C would be such a failure too, and it strikes only the main thread
        pool.submit(write).result()


def _write_group(file: "h5py.Group", group: Group) -> None:
    file.attrs.update(group.attributes)
    arrays = [(_write_array(file, name, values), dims) for name, (dims, values) in group.variables.items()]
    scales = {name: _write_array(file, name, np.asarray(labels)) for name, labels in group.labels.items()}
    for name, scale in scales.items():
        scale.make_scale(name)
    for array, dimensions in arrays:
        for axis, (name, length) in enumerate(zip(dimensions, array.shape, strict=True)):
            if name not in scales:
                scales[name] = file.create_dataset(name, (length,), "f4")
                scales[name].make_scale(UNLABELLED.format(length))
            assert len(scales[name]) == length, f"two dimensions are named {name}"
            array.dims[axis].attach_scale(scales[name])


def _write_array(file: "h5py.Group", name: str, values: np.ndarray) -> "h5py.Dataset":
    import h5py

    if values.dtype.kind == "b":  # netCDF has no truth values, so xarray marks the numbers that stand for them
        array = file.create_dataset(name, data=values.astype(np.int8))
        array.attrs["dtype"] = "bool"
        return array
    return file.create_dataset(name, data=values.astype(h5py.string_dtype()) if values.dtype.kind in "UO" else values)
