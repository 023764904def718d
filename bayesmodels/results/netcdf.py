"""`posterior.nc` as a file: ArviZ's groups, an archive of our own, and a checksum of it all."""

import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from bayesmodels.errors import InputError, Where
from bayesmodels.results.hdf5 import Group, write_groups

if TYPE_CHECKING:
    import xarray as xr

FORMAT = 2
OWN_GROUP = "bayesmodels"
_SEAL = b"\nbayesmodels crc32 "
"""From format 2 on, this and eight hex digits end the file. HDF5 ignores what follows its own end."""
_SEAL_BYTES = len(_SEAL) + 8
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_BLOCK_BYTES = 1 << 20

type Arrays = dict[str, np.ndarray]


def write(groups: dict[str, Group], content: dict[str, Any], arrays: Arrays, path: Path) -> None:
    # One archive of arrays: each netCDF variable takes milliseconds to write, and its name may not hold a slash.
    archive = io.BytesIO()
    text = np.frombuffer(json.dumps(content).encode(), np.uint8)
    np.savez(archive, allow_pickle=False, content=text, **arrays)
    own = Group({"archive": (["byte"], np.frombuffer(archive.getbuffer(), np.uint8))}, attributes={"format": FORMAT})
    write_groups(path, groups | {OWN_GROUP: own})
    with path.open("r+b") as file:
        file.write(_seal_of(file, path.stat().st_size))


@contextmanager
def opened(path: Path) -> Iterator[tuple["xr.DataTree", dict[str, Any], Arrays]]:
    """What `write` was given. Any failure within the block is put down to damage."""
    import h5py
    import xarray as xr

    try:
        is_sealed = _check_seal(path)  # first, since HDF5 can hang on a damaged file
        if not is_sealed:
            with h5py.File(path) as file:  # were h5netcdf to fail at this, it would also print a traceback
                dict(file.attrs)
        with xr.open_datatree(path, engine="h5netcdf", decode_times=False) as tree:
            if (found := tree[OWN_GROUP].attrs["format"]) > FORMAT:
                what = f"this fit has format {found}, and this release reads formats up to {FORMAT}."
                raise InputError(what, "Upgrade bayesmodels.", Where(str(path)))
            # The archive is a zip file, so in any format each of its arrays has a checksum.
            arrays = dict(np.load(io.BytesIO(tree[OWN_GROUP]["archive"].to_numpy().tobytes()), allow_pickle=False))
            content = json.loads(arrays["content"].tobytes())
            if content["record"]["format"] > 1 and not is_sealed:
                raise ValueError("its checksum is gone, as when another program has saved it")
            yield tree, content, arrays
    except InputError:
        raise
    except Exception as error:  # HDF5, zip, JSON and Parquet each have their own exceptions for a damaged file
        fix = "Restore it from a copy, or delete it and fit again."
        raise InputError(f"this is not a saved fit, or it is damaged ({error}).", fix, Where(str(path))) from None


def arviz_groups(file: bytes) -> "xr.DataTree":
    import xarray as xr

    with xr.open_datatree(io.BytesIO(file), engine="h5netcdf", decode_times=False) as tree:
        return tree.drop_nodes(OWN_GROUP).load()


def is_damaged(path: Path) -> bool:
    """And so is still our file. One that another program has saved again has no checksum at all."""
    try:
        return not _check_seal(path) and _is_cut_short(path)
    except ValueError:
        return True


def _is_cut_short(path: Path) -> bool:
    """As by a copy that was stopped: it starts as HDF5 does, and ends before its header says, or within the seal."""
    import h5py

    with path.open("rb") as file:
        if not _HDF5_SIGNATURE.startswith(file.read(len(_HDF5_SIGNATURE))):
            return False
        file.seek(max(path.stat().st_size - _SEAL_BYTES, 0))
        tail = file.read()
    try:
        h5py.File(path, locking=False).close()
    except OSError:
        return True
    return _SEAL in tail or any(tail.endswith(_SEAL[:length]) for length in range(2, len(_SEAL)))


def _check_seal(path: Path) -> bool:
    """Whether the file ends in a checksum. One that is wrong is an error."""
    size = max(path.stat().st_size - _SEAL_BYTES, 0)
    with path.open("rb") as file:
        file.seek(size)
        if not (seal := file.read()).startswith(_SEAL):
            return False
        if seal != _seal_of(file, size):
            raise ValueError("its contents do not match their checksum")
    return True


def _seal_of(file: BinaryIO, size: int) -> bytes:
    """For its first `size` bytes, at whose end this leaves it."""
    file.seek(0)
    crc = 0
    for start in range(0, size, _BLOCK_BYTES):
        crc = zlib.crc32(file.read(min(_BLOCK_BYTES, size - start)), crc)
    return _SEAL + b"%08x" % crc
