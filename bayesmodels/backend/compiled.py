"""The compiled log density, bound to its data. Loading it imports neither PyMC nor PyTensor."""

import ctypes
import importlib.util
import math
from functools import cache
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from bayesmodels.arrays import shape_of
from bayesmodels.backend.trace import Trace, trace
from bayesmodels.catalog.numerics import IMPOSSIBLE
from bayesmodels.elimination.plan import Plan
from bayesmodels.system import cache as disk
from bayesmodels.system import toolchain
from bayesmodels.system.parallel import parallel_map
from bayesmodels.system.progress import announce

SMALL_WORK = 2000
"""Below this, the gradient costs too little to be worth compiling a function without it."""

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_capsule_context = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyCapsule_GetContext", ctypes.pythonapi))
_loaded: dict[str, dict[str, tuple[ModuleType, list[Any]]]] = {}


class _Function:
    """Calls a module of PyTensor's C linker as PyTensor does (`CLinker.cthunk_factory`, `cutils.run_cthunk`)."""

    def __init__(self, module: ModuleType, constants: list[Any], inputs: list[np.ndarray], outputs: int) -> None:
        self.outputs: list[list[Any]] = [[None] for _ in range(outputs)]
        self._error = [None, None, None]
        self._capsule = module.instantiate(
            self._error, *([x] for x in inputs), *self.outputs, *([c] for c in constants)
        )
        self._run = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(_capsule_pointer(self._capsule, None))
        self._context = ctypes.c_void_p(_capsule_context(self._capsule))
        self._run_for_each = _run_for_each(module.__file__)

    def for_each(self, inputs: list[tuple[np.ndarray, np.ndarray]], extras: list[np.ndarray]) -> np.ndarray:
        """The value as each input takes the rows of its table in turn. Further outputs fill the rows of `extras`."""
        tables = [(array, np.ascontiguousarray(table, float)) for array, table in inputs]
        assert all(table.shape[1:] == array.shape for array, table in tables)
        logs = np.empty(len(tables[0][1]))
        if self._run_for_each(self._run, self._context, len(logs), tables, list(zip(self.outputs, [logs, *extras]))):
            raise RuntimeError(f"the compiled density failed: {self._error[1]}")
        return np.where(np.abs(logs) < -IMPOSSIBLE, logs, -np.inf)

    def __call__(self) -> float:
        if self._run(self._context):
            raise RuntimeError(f"the compiled density failed: {self._error[1]}")
        value = float(self.outputs[0][0])
        return value if abs(value) < -IMPOSSIBLE else -np.inf


class Density:
    """The log density over a plan's unbounded coordinates. It is minus infinity wherever it is not a number."""

    def __init__(self, plan: Plan) -> None:
        self.plan, record = plan, trace(plan)
        self._point = np.zeros(plan.size)
        inputs = [self._point[place].reshape(v.value.shape) for place, v in zip(plan.slices.values(), record.variables)]
        # The jitters, like the point, are contiguous floats that belong to this object: C reads these very arrays.
        inputs += [np.require(array, "i8" if array.dtype.kind == "i" else "f8", ["C", "A"]) for array in record.inputs]
        self._jitters = record.jitters
        self._shapes = [[shape_of(array) for array in arrays] for arrays in record.conditionals]
        modules = _modules(record, ["gradient", "value"] if plan.steps or plan.work > SMALL_WORK else ["gradient"])
        self._gradient = self._value = _Function(*modules["gradient"], inputs, 2)
        if "value" in modules:
            self._value = _Function(*modules["value"], inputs, 1 + sum(map(len, self._shapes)))

    def __reduce__(self) -> tuple[type, tuple[Plan]]:
        """A worker that does not share our memory loads the compiled module from the cache."""
        return type(self), (self.plan,)

    def value(self, point: np.ndarray) -> float:
        self._point[:] = point
        return self._value()

    def gradient(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        self._point[:] = point
        value, slope = self._gradient(), self._gradient.outputs[1][0].copy()
        if math.isnan(slope.dot(slope)) and value > -np.inf:
            # The chain rule gives 0 times infinity where a curve is flat, as (ec50 / dose)^hill is at a dose of 0.
            for i in np.flatnonzero(np.isnan(slope)):
                step = np.where(np.arange(len(point)) == i, 1e-6 * max(abs(point[i]), 1), 0)
                slope[i] = (self.value(point + step) - self.value(point - step)) / (2 * step[i])
        return value, slope

    def chunks(self, points: np.ndarray) -> list[np.ndarray]:
        """In pieces to share among workers; more of them for a slow density, so that progress shows."""
        return np.array_split(points, max(1, min(len(points) // 25, 8 + self.plan.work // 20_000, 100)))

    def values(self, points: np.ndarray, activity: str = "") -> np.ndarray:
        return np.concatenate(parallel_map(self.values_here, self.chunks(points), activity))

    def values_here(self, points: np.ndarray) -> np.ndarray:
        """In one compiled call, with no workers."""
        return self._value.for_each([(self._point, points)], [])

    def values_near(self, point: np.ndarray, coordinates: np.ndarray, table: np.ndarray) -> np.ndarray:
        """Where a few `coordinates` of `point` take the rows of `table` in turn."""
        self._point[:] = point
        return self._value.for_each(
            [(self._point[i : i + 1], own[:, None]) for i, own in zip(coordinates, table.T)], []
        )

    def with_conditionals(
        self, points: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, list[list[np.ndarray]]]:
        """The values and, for each step, the arrays that its unknowns are drawn from, with points on axis 0."""
        results = [[np.empty((len(points), *shape)) for shape in shapes] for shapes in self._shapes]
        jitters = [(jitter, rng.random((len(points), len(jitter))) - 0.5) for jitter in self._jitters]
        logs = self._value.for_each([(self._point, points), *jitters], list(chain(*results)))
        for jitter in self._jitters:
            jitter[:] = 0
        return logs, results

    @property
    def conditional_size(self) -> int:
        of_arrays = sum(int(np.prod(shape)) for shapes in self._shapes for shape in shapes)
        return of_arrays + sum(step.recovery_size for step in self.plan.steps)


def _modules(record: Trace, kinds: list[str]) -> dict[str, tuple[ModuleType, list[Any]]]:
    def build(folder: Path) -> disk.Manifest:
        announce("Compiling the model to C (once for each new structure)")
        from bayesmodels.backend.compiler import compile_functions

        return compile_functions(record, kinds, folder)

    key = f"{record.signature}{kinds}"
    if key not in _loaded:
        entry, manifest = toolchain.cached(key + _own_source(), build)
        _loaded[key] = {
            kind: (_import(part["name"], entry / kind / part["file"]), [_constant(c) for c in part["constants"]])
            for kind, part in manifest.items()
        }
    return _loaded[key]


@cache
def _own_source() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("*.py")))


@cache
def _import(name: str, path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def _run_for_each(file: str) -> Any:
    pointer, pairs = ctypes.c_void_p, ctypes.py_object
    prototype = ctypes.PYFUNCTYPE(ctypes.c_int, pointer, pointer, ctypes.c_ssize_t, pairs, pairs)
    return prototype(("run_for_each", ctypes.PyDLL(file)))


def _constant(plain: dict[str, Any]) -> Any:
    if "fields" in plain:
        return {name: _constant(field) for name, field in plain["fields"].items()}
    array = np.array(plain["values"], dtype=plain["dtype"]).reshape(plain["shape"])
    return array if plain["is_array"] else array[()]
