"""Writes a set of files in place of the set that we wrote before, and touches no other file.

A folder that we write to has a ledger, with each file's checksum. A file is ours only while it matches the ledger.
New files are drafted out of sight. One rename then commits the draft, and its files are moved into place; if a kill
stops that, the next writer finishes it. Old files leave before new ones arrive, so the two are never seen together.
"""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from filelock import FileLock

from bayesmodels.errors import InputError, Where
from bayesmodels.records import frozen
from bayesmodels.system.files import file_and_sheet, json_text, read_json

PRIVATE = ".bayesmodels"
LEDGER, LOCK, COMMITTED, SET_ASIDE = "ledger.json", "lock", "committed", "replaced"
"""In the private folder."""
FILES, LEAVING, ARRIVING = "files", "leaving.json", "arriving.json"
"""In a draft, beside its ledger."""

type Contents = Mapping[str, bytes | memoryview | str | Callable[[Path], None]]
"""By path within the folder, with forward slashes. A large file is given as the function that writes it."""


class Entry(NamedTuple):
    kind: str
    sha256: str
    source: str = ""
    """What the file was made from, if it must not outlive that."""
    is_guess: bool = False
    """It only looks like ours, and may have been edited. So it is set aside where another would be deleted."""


type Ledger = dict[str, Entry]


@frozen()
class Output:
    """The files of one kind in one folder."""

    folder: Path
    kind: str
    inputs: Sequence[Path] = ()
    """These are never replaced or removed, whoever wrote them."""
    source: str = ""

    def __post_init__(self) -> None:
        if self.folder.parts[:1] == ("~",):  # it would make a folder of that name, which is dangerous to delete
            fix = "Write the path in full."
            raise InputError("only a shell reads `~` as your home folder.", fix, Where(str(self.folder)))

    def check(self, names: Iterable[str]) -> None:
        """Refuses, before the work is done, what `write` would refuse after it."""
        with _explained(self.folder):
            nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if os.path.lexists(path))
            if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
                cause = "this folder is read-only" if nearest.is_dir() else "this is a file, where a folder is needed"
                raise InputError(f"cannot write here: {cause}.", "Choose another folder.", Where(str(nearest)))
            with self._locked() if (self.folder / PRIVATE).exists() else nullcontext():
                self.refuse_obstacles(list(names), self.ledger())

    def write(self, contents: Contents) -> None:
        with self.draft() as draft:
            fill(draft, contents)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty folder. Whatever is put in it replaces the earlier files, if the block ends without an error."""
        draft = self.folder / PRIVATE / f"draft-{uuid.uuid4().hex}"
        with _explained(self.folder), ExitStack() as in_use:
            with self._locked():
                _remove_abandoned_drafts(draft.parent)
                (draft / FILES).mkdir(parents=True)
                in_use.callback(shutil.rmtree, draft, ignore_errors=True)
                lock = in_use.enter_context(FileLock(draft / LOCK))
            yield draft / FILES
            with self._locked():
                lock.release()  # Windows renames no folder that holds an open file
                self._plan(draft)
                draft.rename(draft.with_name(COMMITTED))
                _move_into_place(self.folder)

    def ledger(self) -> Ledger:
        return _read_ledger(self.folder / PRIVATE / LEDGER)

    def owns(self, name: str) -> bool:
        entry = self.ledger().get(name)
        return entry is not None and _matches(self.folder / name, entry)

    def outdates(self, entry: Entry) -> bool:
        return entry.kind == self.kind

    def place_in_order(self, name: str) -> int:
        """Files arrive in this order, and leave in the reverse."""
        return 0

    @contextmanager
    def _locked(self) -> Iterator[None]:
        (self.folder / PRIVATE).mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / PRIVATE / LOCK):
            _move_into_place(self.folder)
            yield

    def _is_input(self, path: Path) -> bool:
        files = (file_and_sheet(own)[0] for own in self.inputs)
        return path.exists() and any(os.path.exists(file) and path.samefile(file) for file in files)

    def refuse_obstacles(self, names: list[str], ledger: Ledger) -> None:
        for name in names:
            path, entry = self.folder / name, ledger.get(name)
            for parent in (self.folder / part for part in PurePath(name).parents[:-1]):
                if os.path.lexists(parent) and not parent.is_dir():
                    raise _in_the_way(parent, "this is a file, where a folder is needed")
            if not os.path.lexists(path):
                continue
            if path.is_dir():
                raise InputError("this is a folder, where a file is to be written.", "Name a file.", Where(str(path)))
            if self._is_input(path):
                raise _in_the_way(path, "this file is an input, and would be overwritten")
            if not entry:
                raise _in_the_way(path, "this file would be overwritten, and bayesmodels has no record of writing it")
            if not _matches(path, entry):
                raise _in_the_way(path, "this file has been edited or damaged since bayesmodels wrote it")
            if not self.outdates(entry):
                raise _in_the_way(path, f"this file holds another result ({entry.kind}), and would be overwritten")

    def _plan(self, draft: Path) -> None:
        """Notes in the draft all that is needed to move it into place."""
        drafted = [path.relative_to(draft / FILES).as_posix() for path in (draft / FILES).rglob("*") if path.is_file()]
        arriving = sorted(drafted, key=self.place_in_order)
        old = self.ledger()
        self.refuse_obstacles(arriving, old)
        outdated = [name for name in old if self.outdates(old[name]) and not self._is_input(self.folder / name)]
        leaving = {name: old[name] for name in sorted(outdated, key=self.place_in_order, reverse=True)}
        ledger = {name: old[name] for name in old if name not in leaving and os.path.lexists(self.folder / name)}
        ledger |= {name: Entry(self.kind, checksum(draft / FILES / name), self.source) for name in arriving}
        plan = {LEAVING: leaving, ARRIVING: {name: ledger[name] for name in arriving}, LEDGER: ledger}
        fill(draft, {name: json_text(entries) for name, entries in plan.items()})


def fill(folder: Path, contents: Contents) -> None:
    """Plain writing, for the inside of a draft."""
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if callable(content):
            content(folder / name)
        else:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _move_into_place(folder: Path) -> None:
    """Carries out the committed draft, if there is one. It can be stopped anywhere, and started again."""
    draft = folder / PRIVATE / COMMITTED
    if not draft.exists():
        return
    leaving, arriving = _read_ledger(draft / LEAVING), _read_ledger(draft / ARRIVING)
    first = next(iter(arriving), None)
    with _explained(folder, "The next command that writes here finishes the job."):
        ours = [name for name, entry in leaving.items() if _matches(folder / name, entry)]
        for name in ours:
            if leaving[name].is_guess:
                fill(folder / PRIVATE / SET_ASIDE / leaving[name].sha256[:8], {name: (folder / name).read_bytes()})
            if name != first:
                _remove(folder, name)
        # The first file takes its forerunner's place in one step, so that there is never neither.
        if first and first in ours and (draft / FILES / first).exists():
            shutil.move(draft / FILES / first, folder / first)
        (draft / LEAVING).unlink(missing_ok=True)
        for name in arriving:
            if (draft / FILES / name).exists() and not os.path.lexists(folder / name):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(draft / FILES / name, folder / name)
        if (draft / LEDGER).exists():
            (draft / LEDGER).replace(folder / PRIVATE / LEDGER)
        shutil.rmtree(draft)


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink()
    with suppress(OSError):  # at the first folder that holds something else
        for parent in PurePath(name).parents[:-1]:
            (folder / parent).rmdir()


def _matches(path: Path, entry: Entry) -> bool:
    return path.is_file() and not path.is_symlink() and checksum(path) == entry.sha256


def _read_ledger(path: Path) -> Ledger:
    """A folder may come from anyone, so a name that leads out of it is dropped."""
    with suppress(TypeError):
        entries = {name: Entry(*fields) for name, fields in read_json(path).items()}
        return {name: entries[name] for name in entries if not (PurePath(name).anchor or ".." in PurePath(name).parts)}
    return {}


def _remove_abandoned_drafts(private: Path) -> None:
    for draft in private.glob("draft-*"):
        with suppress(OSError):  # as filelock's Timeout is, when the draft's writer is alive
            with FileLock(draft / LOCK, timeout=0):
                pass
            shutil.rmtree(draft)


def _in_the_way(path: Path, why: str) -> InputError:
    return InputError(f"{why}.", "Write somewhere else, or else move or delete the file.", Where(str(path)))


@contextmanager
def _explained(folder: Path, state: str = "Earlier results are unchanged.") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = f"{state} Free some space, or choose another folder."
        if isinstance(error, PermissionError):  # Windows replaces no file that is open, as in a spreadsheet
            fix = f"{state} Close any program that has a file here open, or choose another folder."
        raise InputError(f"cannot write here: {error.strerror}.", fix, Where(str(folder))) from None
