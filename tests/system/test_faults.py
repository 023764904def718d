"""Kills, a full disk, a damaged cache and crowds, each brought about for real."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
import threadpoolctl
from models import GROUPS, groups

from bayesmodels.system import cache
from bayesmodels.system.parallel import parallel_map

resource = pytest.importorskip("resource", reason="these faults are brought about by POSIX signals and limits")

SMALL = "data: {y: [1, 3]}\nmodel: y ~ Cauchy(m, 1)\npriors:\n  m: Normal(0, 9)\n"


@pytest.fixture
def start(tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL)
    groups(300).to_csv(tmp_path / "groups.csv", index=False)
    (tmp_path / "groups.yaml").write_text("data: groups.csv\nmodel: |\n  " + GROUPS.replace("\n", "\n  "))

    def start(words, before=None, **environment):
        command = [sys.executable, "-m", "bayesmodels", *words.split()]
        return subprocess.Popen(
            command,
            cwd=tmp_path,
            env=os.environ | environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=before,
        )

    return start


def finished(process):
    message = process.communicate(timeout=200)[1]
    assert "Traceback" not in message
    return process.returncode, message


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def wait_for(condition):
    deadline = time.monotonic() + 100
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return found


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
@pytest.mark.skipif(sys.platform != "linux", reason="it looks for forked workers")
@pytest.mark.slow
def test_a_stopped_fit_leaves_the_earlier_results_and_no_process(start, tmp_path, sent, status):
    assert finished(start("fit small.yaml --out out"))[0] == 0
    before = contents(tmp_path / "out")
    process = start(
        "fit groups.yaml --out out --method nuts",
        lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        BAYESMODELS_CORES="2",
    )
    parent = psutil.Process(process.pid)

    def workers():
        try:
            found = [child for child in parent.children() if child.cmdline() == parent.cmdline()]
        except psutil.Error:
            return []
        return found if len(found) == 2 else []

    started = wait_for(workers)
    process.send_signal(sent)
    assert finished(process)[0] == status
    wait_for(lambda: not any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in started))
    assert contents(tmp_path / "out") == before


@pytest.mark.slow
def test_a_kill_while_compiling_or_writing_does_not_trouble_the_next_run(start, tmp_path):
    own = {"BAYESMODELS_CACHE": str(tmp_path / "cache")}
    process = start("fit small.yaml --out out", os.setsid, **own)
    wait_for(lambda: list(tmp_path.glob("cache/compiled/draft-*/*/mod.cpp")))
    os.killpg(process.pid, signal.SIGKILL)
    finished(process)
    assert finished(start("fit small.yaml --out out", **own))[0] == 0
    before = contents(tmp_path / "out")
    # Python ignores the signal that passing a file size limit sends; with it restored, the write kills the process.
    code = "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL); from bayesmodels.cli import start; start()"
    words = [sys.executable, "-c", code, "fit", "small.yaml", "--out", "out", "--seed", "2"]
    killed = subprocess.run(words, cwd=tmp_path, env=os.environ | own, preexec_fn=_little_room)
    assert killed.returncode == -signal.SIGXFSZ
    assert contents(tmp_path / "out") == before
    assert finished(start("fit small.yaml --out out --seed 2", **own))[0] == 0


def _little_room():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


@pytest.mark.slow
def test_a_full_disk_or_an_unwritable_folder_is_a_clear_error(start, tmp_path):
    finished(start("fit small.yaml --out out"))
    before = contents(tmp_path / "out")
    status, message = finished(start("fit small.yaml --out out --seed 2", _little_room))
    assert (status, "cannot write" in message) == (2, True)
    assert contents(tmp_path / "out") == before
    assert not list(tmp_path.glob("out/.bayesmodels/draft*"))
    status, message = finished(start("fit small.yaml --out /proc/out"))  # unwritable even for root
    assert (status, "cannot write" in message) == (2, True)


@pytest.mark.slow
def test_eight_fits_at_once_share_an_empty_cache_and_a_damaged_entry_is_rebuilt(start, tmp_path):
    own = {"BAYESMODELS_CACHE": str(tmp_path / "cache")}
    crowd = [start(f"fit small.yaml --out {n}", **own) for n in range(8)]
    assert [finished(process)[0] for process in crowd] == [0] * 8
    (module,) = tmp_path.glob("cache/compiled/*/*/*.so")
    assert (tmp_path / "cache/compiled").stat().st_mode & 0o777 == 0o700
    module.write_bytes(b"")
    assert finished(start("fit small.yaml --out again", **own))[0] == 0
    assert len({(tmp_path / str(folder) / "summary.csv").read_text() for folder in [*range(8), "again"]}) == 1


def test_the_cache_is_bounded_and_keyed_by_versions_and_processor(tmp_path, monkeypatch):
    def build(folder):
        (folder / "value").mkdir()
        (folder / "value/module").write_bytes(bytes(1000))
        return {}

    monkeypatch.setenv("BAYESMODELS_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)
    entries = [cache.cached(str(key), build)[0] for key in range(6)]
    assert sum(entry.exists() for entry in entries) == 3
    assert entries[-1].exists()
    assert all(word in cache._machine() for word in ("pytensor", "numpy"))
    monkeypatch.setattr(cache, "_machine", lambda: "another processor")
    assert cache.cached("5", build)[0] != entries[-1]


@pytest.mark.parametrize("method", ["auto", "nuts"])
@pytest.mark.slow
def test_the_same_seed_gives_the_same_numbers_on_any_number_of_cores(start, tmp_path, method):
    for cores in "13":
        assert (
            finished(
                start(
                    f"fit groups.yaml --out {cores} --method {method}",
                    BAYESMODELS_CORES=cores,
                    OPENBLAS_NUM_THREADS=cores,
                )
            )[0]
            == 0
        )
    assert (tmp_path / "1/summary.csv").read_text() == (tmp_path / "3/summary.csv").read_text()


def test_workers_do_not_compete_with_blas_threads_and_the_caller_gets_them_back():
    def threads(_=None):
        return max(pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas")

    with threadpoolctl.threadpool_limits(2):
        assert parallel_map(threads, range(3), slow=True) == [1, 1, 1]
        assert threads() == 2
