"""Finds a C++ compiler and the flags that it takes, by trying them once, and builds libraries with it.

The machine's own compiler is preferred. Zig's is installed with us, so there is always one.
"""

import ctypes
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from bayesmodels.errors import InputError
from bayesmodels.records import frozen
from bayesmodels.system import cache as disk
from bayesmodels.system.progress import announce

LIBRARY_SUFFIX = ".dll" if sys.platform == "win32" else ".so"

REQUIRED = ["-std=gnu++17", "-fPIC", "-g0", "-fno-fast-math", "-fno-math-errno", "-fno-sanitize=undefined"]
"""Intel's compiler has fast maths on by default, which drops infinities, and Zig's has a sanitiser."""
FOR_SPEED = {
    "any": ["-march=native", "-mprefer-vector-width=512", "-fno-trapping-math", "-ffp-contract=fast", "-fopenmp-simd"],
    "gcc": [
        *("-ftree-vectorize", "-fvect-cost-model=dynamic", "-fversion-loops-for-strides"),
        "--param=vect-max-peeling-for-alignment=0",  # or the last digit would depend on an array's address
        "-D__FAST_MATH__",  # glibc then declares its vector exp and log. Infinities and rounding stay as they are.
    ],
    "clang": ["-fveclib=libmvec"],
}
"""Each is used if the probe builds and loads with it."""
FOR_GENERATED_CODE = {
    "gcc": [
        "-O1",  # with the vectoriser it runs these loops as fast as -O3, and compiles in two thirds of the time
        "-fexpensive-optimizations",  # without it no product and sum are fused
        "--param=vect-epilogues-nomask=0",
        "-fno-guess-branch-probability",  # after PyTensor's many error checks GCC takes every loop for cold
    ],
    "clang": ["-O2", "-Wno-c++11-narrowing"],
}
PROBE = """
#define _GLIBCXX_INCLUDE_NEXT_C_HEADERS  // spares reading <cmath>, which takes longer than all the rest
#include <math.h>
#include <new>
#if defined(__FAST_MATH__) && !defined(__GLIBC__)
#error only glibc is known to keep its infinities under this macro
#endif
// A compiler's headers may promise vector functions that this machine's own library lacks. Then this does not load.
extern "C" void probe(double* x, long n) {
    for (long i = 0; i < n; i++) x[i] = exp(x[i]) + log(x[i]);
    for (long i = 0; i < n; i++) x[i] = log1p(x[i]);
}
"""
INSTALL = (
    "Install one: `pip install ziglang` (any system), `sudo apt install g++` (Debian, Ubuntu),\n"
    "`sudo dnf install gcc-c++` (Fedora), `xcode-select --install` (macOS) or `conda install cxx-compiler`."
)


class BuildError(InputError):
    """The compiler did not build something that loads."""


@frozen()
class Compiler:
    command: list[str]
    family: str
    """`gcc` or `clang`, by what it says of itself."""
    flags: list[str]

    def object_file(self, source: Path) -> Path:
        """From handwritten code, built for speed."""
        target = source.with_suffix(".o")
        _run([*self.command, "-c", source.name, "-o", target.name, *self.flags, "-w", "-O3"], source.parent)
        return target

    def library(self, inputs: Sequence[Path], target: Path, flags: Sequence[str] = ("-w",)) -> None:
        _run([*self.command, "-shared", *map(str, inputs), "-o", target.name, *self.flags, *flags], target.parent)

    def extension(self, inputs: Sequence[Path], target: Path, flags: Sequence[str]) -> None:
        """A Python module, from generated code."""
        self.library(inputs, target, [*_for_python(), *FOR_GENERATED_CODE[self.family], "-w", *flags])


def cached(key: str, build: Callable[[Path], disk.Manifest]) -> tuple[Path, disk.Manifest]:
    """The cache's entry for something that the compiler builds. Finding it starts no compiler."""
    return disk.cached(key + _identity(), build)


@cache
def compiler() -> Compiler:
    _, found = cached("compiler", lambda _: {"compiler": asdict(_first_that_works())})
    return Compiler(**found["compiler"])


@cache
def _candidates() -> list[list[str]]:
    if asked := os.environ.get("CXX", "").strip():  # a program, perhaps with arguments
        commands = [[asked] if shutil.which(asked) else shlex.split(asked, posix=os.name == "posix")]
    else:
        commands = [["g++"], ["clang++"]] if sys.platform != "darwin" else [["clang++"], ["g++"]]
        if (zig := importlib.util.find_spec("ziglang")) and zig.origin:
            commands.append([str(Path(zig.origin).with_name("zig")), "c++"])
    return [[os.path.abspath(path), *arguments] for name, *arguments in commands if (path := shutil.which(name))]


@cache
def _identity() -> str:
    """It changes when a compiler is installed, replaced or chosen, and with our flags."""
    files = [(command, (file := os.stat(command[0])).st_size, file.st_mtime) for command in _candidates()]
    return hashlib.sha256(repr((files, REQUIRED, FOR_SPEED, FOR_GENERATED_CODE, PROBE)).encode()).hexdigest()


def _first_that_works() -> Compiler:
    failures = []
    for command in _candidates():
        announce(f"Trying the compiler {Path(command[0]).stem} (once on each machine)")
        try:
            return _with_its_flags(command)
        except BuildError as error:
            failures.append(f"{command[0]}: {error.problems[0].fix}")
    if asked := os.environ.get("CXX", "").strip():
        fix = "Set it to GCC 7 or later or to Clang, or unset it."
        raise InputError(f"CXX is `{asked}`, which is not a working C++ compiler.", "\n".join([*failures, fix]))
    raise InputError(
        "no working C++ compiler was found, and this model must be compiled.", "\n".join([*failures, INSTALL])
    )


def _with_its_flags(command: list[str]) -> Compiler:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Windows keeps a loaded library
        probe = Path(folder, "probe.cpp")
        probe.write_text("", encoding="utf-8")
        family = "clang" if "__clang__" in _run([*command, "-E", "-dM", probe.name], probe.parent) else "gcc"
        probe.write_text(PROBE, encoding="utf-8")
        found, wanted = Compiler(command, family, REQUIRED), FOR_SPEED["any"] + FOR_SPEED[family]
        if not _failure(fastest := replace(found, flags=REQUIRED + wanted), probe):
            return fastest
        if failure := _failure(found, probe):
            raise failure
        for flag in wanted:
            if not _failure(faster := replace(found, flags=[*found.flags, flag]), probe):
                found = faster
        return found


def _failure(candidate: Compiler, probe: Path) -> BuildError | None:
    target = Path(tempfile.mkdtemp(dir=probe.parent), f"probe{LIBRARY_SUFFIX}")  # a path is loaded only once
    try:
        candidate.library([probe], target, ["-O2"])
        ctypes.CDLL(str(target))
    except BuildError as error:
        return error
    except OSError as error:
        return BuildError("what the C++ compiler builds does not load.", str(error))
    return None


def _for_python() -> list[str]:
    folders = dict.fromkeys(map(sysconfig.get_path, ("include", "platinclude")))
    if not any(Path(folder, "Python.h").exists() for folder in folders):
        fix = (
            "Install them: `sudo apt install python3-dev` (Debian, Ubuntu) or `sudo dnf install python3-devel`.\n"
            "The Pythons of `uv python install` and of conda come with them."
        )
        raise InputError("this Python has no header files, and the model must be compiled against them.", fix)
    headers = [f"-I{folder}" for folder in folders]
    if sys.platform == "win32":
        library = f"python{sys.version_info.major}{sys.version_info.minor}"
        return [*headers, "-DMS_WIN64", f"-L{Path(sys.base_prefix, 'libs')}", f"-l{library}"]
    if sys.platform == "darwin":  # Python's own symbols are found in the running interpreter
        return [*headers, "-fvisibility=hidden", "-undefined", "dynamic_lookup"]
    return [*headers, "-fvisibility=hidden"]


def _run(command: list[str], folder: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        # Zig builds its standard library once, and would also keep a copy of every model for ever.
        for_zig = {"ZIG_GLOBAL_CACHE_DIR": str(disk.cache_folder("zig")), "ZIG_LOCAL_CACHE_DIR": scratch}
        try:
            done = subprocess.run(
                command, cwd=folder, env=for_zig | dict(os.environ), input="", capture_output=True, errors="replace"
            )
        except OSError as error:
            raise BuildError("the C++ compiler could not be started.", str(error)) from None
    if done.returncode:
        lines = done.stderr.splitlines()
        reasons = [line for line in lines if "error" in line.lower()] or lines
        raise BuildError(
            "the C++ compiler failed.", "\n".join(reasons[:3]) or f"Its exit status was {done.returncode}."
        )
    return done.stdout
