"""A study's analyses: where their files are, and whether their results still follow from them."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from bayesmodels.config.schema import Config, read_config
from bayesmodels.errors import BAD_INPUT, CRASHED, DONE, UNTRUSTWORTHY, InputError, Where, suggest
from bayesmodels.records import frozen
from bayesmodels.results import unlisted
from bayesmodels.results.folder import DERIVED_FILES, Named
from bayesmodels.results.unlisted import FIT
from bayesmodels.system.files import file_and_sheet, json_text, read_json, write_whole
from bayesmodels.system.output import Output, checksum
from bayesmodels.system.versions import versions

STATES = {CRASHED: "failed", BAD_INPUT: "bad input", UNTRUSTWORTHY: "not to be trusted", DONE: "trustworthy"}
"""By exit status, worst first."""

INDEX, LOG, RECEIPTS = "index.html", "run.log", ".receipts"
LOCK, STARTED = "lock", "started"
RESULT_FILES = ("fit.json", "summary.csv", "answers.csv", "posterior.nc", *DERIVED_FILES)
LARGE_DATA_BYTES = 5_000_000


@frozen()
class Receipt:
    """How an analysis last ended. Snakemake deletes a job's output before it runs, so this is the only one declared."""

    config: str = ""
    fingerprint: str = ""
    status: int = CRASHED
    message: str = "It was stopped before it could finish."
    fit: str = ""
    """The checksum of `fit.json` and the size of `posterior.nc`, since they may be replaced or cut short."""
    answer: str = ""
    """The first one, as the report writes it."""

    @property
    def has_results(self) -> bool:
        return self.status in (DONE, UNTRUSTWORTHY)

    def save(self, path: Path) -> None:
        write_whole(path, json_text(asdict(self)).encode())

    @staticmethod
    def read(path: Path) -> "Receipt":
        return Receipt(**read_json(path))


@frozen()
class Job:
    """One config's way to its report."""

    config: Path
    results: Path

    @property
    def name(self) -> str:
        return self.config.stem

    @property
    def key(self) -> str:
        """The name in characters that are safe in the commands that Snakemake sends to a cluster."""
        plain = re.sub(r"\W+", "_", self.name, flags=re.ASCII)[:60]
        return plain if plain == self.name else f"{plain}_{hashlib.sha256(self.name.encode()).hexdigest()[:8]}"

    @property
    def folder(self) -> Path:
        return self.results / self.name

    @property
    def log(self) -> Path:
        return self.folder / LOG

    @property
    def live_log(self) -> Path:
        """Where the job writes while it runs. The shell opens this, and would overwrite any file of the user's."""
        return self.results / RECEIPTS / f"{self.key}.log"

    def log_file(self) -> Named:
        """A log has no fixed start, so one that 0.2.0 wrote is known by the link to it from the index."""
        link = f'href="{quote(self.name)}/{LOG}"'.encode()
        output = Named(self.folder, "log", self.data_files)
        with suppress(OSError):
            if LOG not in output.ledger() and link in (self.results / INDEX).read_bytes():
                return replace(output, starts={LOG: unlisted.ANYTHING})
        return output

    def publish_log(self) -> None:
        """Copies the live log to the results, unless a file of the user's has its place."""
        with suppress(InputError, OSError):
            self.log_file().write({LOG: self.live_log.read_bytes()})

    @property
    def receipt(self) -> Path:
        return self.results / RECEIPTS / f"{self.key}.json"

    @cached_property
    def _read(self) -> Config | None:
        with suppress(Exception):  # whatever is wrong with it, its own job will say, and the others go on
            return read_config(self.config)
        return None

    @property
    def title(self) -> str:
        return self._read.title if self._read else self.name

    @property
    def data_files(self) -> list[Path]:
        """Those under `data`, then those under `tables`."""
        if not self._read:
            return []
        sources = self._read.data if isinstance(self._read.data, list) else []
        return [file_and_sheet(self.config.parent / own.text)[0] for own in [*sources, *self._read.tables.values()]]

    @property
    def has_levels(self) -> bool:
        return bool(self._read and self._read.by)

    @property
    def is_large(self) -> bool:
        with suppress(OSError, ValueError):
            return self.has_levels or sum(file.stat().st_size for file in self.data_files) > LARGE_DATA_BYTES
        return False

    def has(self, *names: str) -> bool:
        return all((self.folder / name).is_file() for name in names)

    @property
    def has_fit(self) -> bool:
        listed = [name for name, entry in Output(self.folder, FIT).ledger().items() if entry.kind == FIT]
        return self.has("fit.json", "summary.csv", "answers.csv" if self.has_levels else "posterior.nc", *listed)

    def fingerprint(self) -> str:
        """Any change here redoes the report. Whether it also refits is decided by the finer hashes in `fit.json`."""
        parts = [versions(), *map(_digest, [self.config, *self.data_files])]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def is_current(self) -> bool:
        """A failure is never current, since its cause may have been a full disk or a missing compiler."""
        receipt = Receipt.read(self.receipt)
        is_whole = receipt.has_results and self.has_fit and self.has(*DERIVED_FILES)
        return is_whole and (receipt.fingerprint, receipt.fit) == (self.fingerprint(), self.fit_checksum())

    def fit_checksum(self) -> str:
        saved = self.folder / "posterior.nc"
        return f"{_digest(self.folder / 'fit.json')} {saved.stat().st_size if saved.is_file() else 0}"


def index_file(results: Path) -> Named:
    return Named(results, "index", starts={INDEX: unlisted.INDEX})


def _digest(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            return checksum(path)
    return "missing"


def find_jobs(paths: Iterable[str | Path], results: Path) -> list[Job]:
    """A job for each config, and for each config in a folder. With no paths: in `configs`, or else here."""
    paths = list(paths) or ["configs" if Path("configs").is_dir() else "."]
    configs = {config.resolve(): config for path in paths for config in _configs_at(Path(path))}
    jobs: dict[str, Job] = {}
    for config in configs.values():
        job = Job(config, results)
        if job.name.startswith(".") or job.name == INDEX:
            raise InputError(f"`{job.name}` cannot name a folder of results.", "Rename the file.", Where(str(config)))
        # Some file systems do not tell capitals from small letters.
        if (other := jobs.setdefault(job.name.casefold(), job)) is not job:
            raise InputError(f"{other.config} and {config} would both write to {job.folder}.", "Rename one of them.")
    return list(jobs.values())


def _configs_at(path: Path) -> list[Path]:
    if os.path.isfile(path):
        return [path]
    if not os.path.isdir(path):
        fix = suggest(path.name, (file.name for file in path.parent.glob("*")))
        raise InputError("there is no such config or folder.", fix, Where(str(path)))
    found = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in (".yaml", ".yml") and file.is_file())
    if not found:
        fix = "Name a config or a folder of them. `bayesmodels init` writes an example."
        raise InputError("there is no .yaml file in this folder.", fix, Where(str(path.resolve())))
    return found
