"""A kernel is one opaque operation. On arrays it runs at once, and on Symbols it joins the compiled density."""

import ctypes
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import astuple
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from bayesmodels.arrays import Array, Symbol, is_known
from bayesmodels.records import frozen
from bayesmodels.system import cache as disk
from bayesmodels.system import toolchain

KERNELS: dict[str, "Kernel"] = {}
"""By the name of the operation that each records."""


@frozen()
class Kernel:
    """`name(void** arrays)` takes contiguous arrays: the inputs, of float64 or int64, then a result full of zeros.

    `name_pullback` takes the inputs, the result, the result's gradient, and zeros for the gradient of each of the
    first `differentiable` inputs.

    The file is C++17. It is compiled once, on its own, at -O3 with the processor's vector instructions, and linked into
    each density that uses it. A sum is vectorised only under `#pragma omp simd reduction`.
    """

    name: str
    file: str
    differentiable: int = 0
    result_type: type = np.float64

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Without `operation`, so that a spawned worker enters it in its own `KERNELS`."""
        return type(self), astuple(self)

    @cached_property
    def source(self) -> str:
        return (Path(__file__).parent / self.file).read_text(encoding="utf-8")

    @cached_property
    def operation(self) -> str:
        """It holds a hash of the source, and so the key of a compiled density does too."""
        operation = f"{self.name} {hashlib.sha256(self.source.encode()).hexdigest()[:16]}"
        KERNELS[operation] = self
        return operation

    @property
    def declarations(self) -> str:
        return f'extern "C" void {self.name}(void**), {self.name}_pullback(void**);'

    def object_file(self) -> Path:
        return _built(self.source) / "kernel.o"

    def __call__(self, *inputs: Array, shape: tuple[int, ...]) -> Array:
        result: np.ndarray = np.zeros(shape, self.result_type)
        if not is_known(*inputs):
            return Symbol(self.operation, (*inputs, result), shape)
        self._run(self.name, inputs, [result])
        return result

    def pullback(self, *inputs: np.ndarray, result: np.ndarray, gradient: np.ndarray) -> list[np.ndarray]:
        gradients = [np.zeros(array.shape) for array in inputs[: self.differentiable]]
        self._run(f"{self.name}_pullback", [*inputs, result, gradient], gradients)
        return gradients

    def bound(self, *arrays: np.ndarray) -> Callable[[], object]:
        """A call on these very arrays, which it may change. It spares a loop the cost of preparing them each time."""
        assert all(array.flags.c_contiguous and array.dtype in (np.float64, np.int64) for array in arrays)
        pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
        vars(pointers)["arrays"] = arrays  # which keeps them alive
        return partial(getattr(_library(self.source), self.name), pointers)

    def _run(self, function: str, inputs: Sequence[np.ndarray], outputs: list[np.ndarray]) -> None:
        contiguous = [np.require(array, "i8" if array.dtype.kind == "i" else "f8", ["C", "A"]) for array in inputs]
        arrays = [*contiguous, *outputs]
        pointers = (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))
        getattr(_library(self.source), function)(pointers)


@cache
def _library(source: str) -> ctypes.CDLL:
    return ctypes.CDLL(str(_built(source) / f"kernel{toolchain.LIBRARY_SUFFIX}"))


def _built(source: str) -> Path:
    def build(entry: Path) -> disk.Manifest:
        (entry / "kernel").mkdir()
        file, compiler = entry / "kernel" / "kernel.cpp", toolchain.compiler()
        file.write_text(source, encoding="utf-8")
        compiler.library([compiler.object_file(file)], file.with_suffix(toolchain.LIBRARY_SUFFIX))
        return {}

    return toolchain.cached(source, build)[0] / "kernel"
