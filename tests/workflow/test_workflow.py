"""The workflow, through real Snakemake processes, on conjugate models that need no compiler."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

import pytest
from click.testing import CliRunner

from bayesmodels.cli import main
from bayesmodels.errors import InputError
from bayesmodels.workflow import launch, steps, study
from bayesmodels.workflow.resume import claim
from bayesmodels.workflow.study import Job, Receipt, find_jobs

pytestmark = pytest.mark.slow

RUN = [sys.executable, "-m", "bayesmodels", "run", "--cores", "2"]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--cores", "2"]
CONFIG = """\
title: Coin
data: tosses.csv
model: heads ~ Binomial(n, p)
priors:
  p: Beta(1, 1)
questions:
  Bias: p
"""
AWKWARD = "-é {x} $(touch hit) 'a\" b,c=d;#"
COIN = Job(Path("configs/coin.yaml"), Path("results"))


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "mon étude" / "configs").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "mon étude")
    COIN.config.write_text(CONFIG)
    Path("configs/tosses.csv").write_text("heads,n\n7,10\n")


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def in_process(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def do(job):
    assert in_process("workflow-job", job.config, "--results", job.results).exit_code == 0
    return Receipt.read(job.receipt)


def index(*paths):
    assert in_process("workflow-index", *paths, "--results", "results").exit_code == 0
    return Path("results/index.html").read_text()


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def bias(job):
    return json.loads((job.folder / "fit.json").read_text())["questions"]["Bias"]["mean"]


def written_at(job, name):
    return (job.folder / name).stat().st_mtime_ns


def test_a_rerun_does_only_what_changed_and_a_bad_analysis_stops_no_other():
    awkward, broken = (Job(Path(f"configs/{name}.yaml"), COIN.results) for name in (AWKWARD, "broken"))
    awkward.config.write_text(CONFIG.replace("tosses.csv", "{heads: 1, n: 2}"))
    broken.config.write_text(CONFIG.replace("tosses.csv", "absent.csv"))
    first = run(*RUN)
    assert first.returncode == 2, first.stderr
    page = Path("results/index.html").read_text()
    assert f'href="{quote(AWKWARD)}/report.html"' in page and not Path("hit").exists()
    assert 'href="broken/run.log"' in page and "absent.csv" in broken.log.read_text()
    assert "0.667 (95% HDI" in page

    untouched = written_at(awkward, "report.html")
    Path("configs/absent.csv").write_text("heads,n\n0,2\n")
    edit(Path("configs/tosses.csv"), "7", "2")
    os.utime("configs/tosses.csv", (0, 0))
    os.utime(awkward.config)
    second = run(*RUN)
    assert second.returncode == 0, second.stderr
    assert (bias(COIN), bias(broken)) == pytest.approx((3 / 12, 1 / 4))
    assert written_at(awkward, "report.html") == untouched


def test_a_fit_of_other_data_in_its_folder_is_not_taken_for_the_analysis():
    do(COIN)
    assert COIN.is_current()
    Path("other.csv").write_text("heads,n\n1,10\n")
    assert in_process("report", COIN.config, "--data", "other.csv", "--out", COIN.folder).exit_code == 0
    assert not COIN.is_current()
    do(COIN)
    assert COIN.is_current() and bias(COIN) == pytest.approx(8 / 12)


def test_a_change_to_a_further_table_redoes_the_analysis():
    job = Job(COIN.config, COIN.results)  # a job reads its config only once
    job.config.write_text(CONFIG.replace("Bias: p", "Bias: sum(p * bets, over=plan)\ntables: {plan: plan.csv}"))
    Path("configs/plan.csv").write_text("bets\n3\n")
    do(job)
    assert job.is_current()
    Path("configs/plan.csv").write_text("bets\n3\n6\n")
    assert not job.is_current()
    do(job)
    assert bias(job) == pytest.approx(9 * 8 / 12, abs=0.05)


def test_the_same_command_resumes_after_a_kill():
    do(COIN)
    edit(COIN.config, "Beta(1, 1)", "Beta(5, 5)")
    with subprocess.Popen(RUN, start_new_session=True) as process:
        while process.poll() is None and not COIN.live_log.exists():
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    assert not COIN.receipt.exists()
    assert (COIN.folder / "report.html").exists() and bias(COIN) == pytest.approx(8 / 12)
    resumed = run(*RUN)
    assert resumed.returncode == 0, resumed.stderr
    assert bias(COIN) == pytest.approx(12 / 20)


def test_a_job_that_outlives_a_killed_run_counts():
    with subprocess.Popen(RUN, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not COIN.live_log.exists():
            time.sleep(0.01)
        process.kill()
        assert process.stdout.read().splitlines()[-1] == "coin: trustworthy"
    resumed = run(*RUN)
    assert (resumed.returncode, "coin" in resumed.stdout) == (0, False), resumed.stderr


def test_as_a_module_it_takes_data_from_one_rule_and_gives_results_to_another():
    Path("configs/tosses.csv").unlink()
    Path("Snakefile").write_text(r"""
from bayesmodels.workflow import RULES

rule table:
    input: "fits/coin/summary.csv", "fits/index.html"
    output: "table.csv"
    shell: "cp {input[0]} {output}"

rule tosses:
    output: "configs/tosses.csv"
    shell: "printf 'heads,n\\n2,2\\n' > {output}"

module bayes:
    snakefile: RULES
    config: {"configs": "configs", "results": "fits"}

use rule * from bayes as bayes_*
""")
    result = run(*SNAKEMAKE, "table.csv")
    assert result.returncode == 0, result.stderr
    assert "\np,0.75," in Path("table.csv").read_text()


def test_the_snakefile_fails_on_a_standing_untrustworthy_result_but_writes_the_index():
    in_process("init")
    Path("configs/baby_height.yaml").unlink()
    edit(COIN.config, "Bias: p", "Bias: log(p - 0.5)")
    assert do(COIN).status == 3 and COIN.is_current()
    assert run(*SNAKEMAKE).returncode == 1
    assert "Not to be trusted" in Path("results/index.html").read_text()
    assert run(*RUN).returncode == 3


def test_a_new_title_redoes_the_report_and_refits_nothing(monkeypatch):
    do(COIN)
    swept = written_at(COIN, "sweep.csv")
    monkeypatch.delattr("bayesmodels.workflow.steps.fit_analysis")
    edit(COIN.config, "Coin", "A <b>bent</b> penny")
    assert not COIN.is_current()
    do(COIN)
    assert COIN.is_current() and written_at(COIN, "sweep.csv") == swept
    assert "penny" in (COIN.folder / "report.html").read_text()
    assert "A &lt;b&gt;bent&lt;/b&gt; penny" in index()


def test_a_new_version_refits(monkeypatch):
    do(COIN)
    fitted = written_at(COIN, "posterior.nc")
    monkeypatch.setitem(study.versions(), "bayesmodels", "99")
    assert not COIN.is_current()
    do(COIN)
    assert written_at(COIN, "posterior.nc") > fitted


def test_a_deleted_result_is_made_again():
    do(COIN)
    (COIN.folder / "summary.csv").unlink()
    assert not COIN.is_current()
    do(COIN)
    assert COIN.is_current()


def test_a_crash_keeps_the_earlier_report_and_the_index_says_which_it_is(monkeypatch):
    do(COIN)
    edit(COIN.config, "Beta(1, 1)", "Beta(5, 5)")
    monkeypatch.setattr(steps, "fit_in", lambda *_: 1 / 0)
    assert do(COIN).status == 1 and not COIN.is_current()
    page = index()
    assert "ZeroDivisionError" in page and "Report of an earlier run" in page and "0.667" not in page


def test_the_index_says_apart_whether_the_computation_passed_and_the_model_fits():
    do(COIN)
    assert "No misfit found" in index()
    Path("configs/tosses.csv").write_text("heads,n\n" + "0,10\n10,10\n" * 10)
    do(COIN)
    assert re.search(r"Trustworthy.*Misses something", index().split("<tbody>")[1], re.S)
    lines = (COIN.folder / "checks.csv").read_text().splitlines()
    assert lines[0].startswith("outcome,statistic,observed,lower,upper,p_value,")
    assert re.match(r"heads,chi-square,[\d.,]+,0\.0,True,20,1000,.*BetaBinomial", lines[1])
    assert "for the chi-square statistic" in (COIN.folder / "report.html").read_text()


def test_running_one_config_keeps_the_others_in_the_index():
    other = Job(Path("configs/other.yaml"), COIN.results)
    other.config.write_text(CONFIG)
    do(COIN), do(other)
    assert 'href="other/report.html">Coin' in index(COIN.config)
    edit(other.config, "Beta(1, 1)", "Beta(5, 5)")
    assert "Out of date" in index(COIN.config)
    other.config.unlink()
    assert "other/" not in index(COIN.config)


def test_two_configs_cannot_share_a_folder_of_results():
    Path("Coin.yml").write_text(CONFIG)
    with pytest.raises(InputError, match="would both write"):
        find_jobs(["configs", "."], COIN.results)
    assert find_jobs(["configs", COIN.config], COIN.results) == [COIN]


def everything():
    files = [path for path in Path().rglob("*") if path.is_file() and path.parts[:2] != (".snakemake", "iocache")]
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def test_a_dry_run_changes_nothing_and_lists_what_is_due():
    do(COIN)
    edit(COIN.config, "Beta(1, 1)", "Beta(5, 5)")
    before = everything()
    dry = run(*RUN, "-np")
    assert (dry.returncode, "workflow-job" in dry.stdout) == (0, True), dry.stderr
    assert everything() == before


@pytest.mark.parametrize("words", ["configs/coin.yaml -F -j 2", "-F configs/coin.yaml -j 2", "-Fj2 configs/coin.yaml"])
def test_a_path_may_follow_a_flag(words, monkeypatch):
    started = []
    monkeypatch.setattr("bayesmodels.cli.project._snakemake", lambda arguments, _: started.extend(arguments) or 0)
    assert in_process("run", *words.split()).exit_code == 0
    assert "configs/coin.yaml" not in started
    assert any(quote('"configs": ["configs/coin.yaml"]', safe="") in word for word in started)


@pytest.mark.parametrize(("flag", "said"), [("--method=nuts", "under `inference`"), ("--dir=x", "folder and config")])
def test_a_flag_that_run_cannot_take_is_refused_in_a_line(flag, said):
    done = in_process("run", flag)
    assert (done.exit_code, said in done.stderr, Path("results").exists()) == (2, True, False)


def test_a_read_only_study_is_refused_before_snakemake_starts(monkeypatch, tmp_path):
    monkeypatch.setattr("os.access", lambda path, mode: path != ".")
    done = in_process("run", "--out", tmp_path / "elsewhere")
    assert (done.exit_code, "current folder, which is read-only" in done.stderr) == (2, True)


def test_braces_can_name_the_results_and_forceall_refits():
    job = Job(COIN.config, Path("r{1}"))
    do(job)
    before = [written_at(job, name) for name in ("posterior.nc", "sweep.csv")]
    forced = run(*RUN, "--out", "r{1}", "--forceall")
    assert forced.returncode == 0, forced.stderr
    assert min(written_at(job, name) for name in ("posterior.nc", "sweep.csv")) > max(before)
    assert "0.667" in Path("r{1}/index.html").read_text() and "Beta(8, 4)" in job.log.read_text()
    assert "coin" not in run(*RUN, "--out", "r{1}").stdout


@pytest.mark.parametrize("name", ["run.log", "report.html", "summary.csv"])
def test_a_job_leaves_a_file_of_the_users_and_says_so(name):
    COIN.folder.mkdir(parents=True)
    (COIN.folder / name).write_text("mine")
    for _ in range(2):
        receipt = do(COIN)
        assert receipt.status == 2 and name in receipt.message
        index()
    assert (COIN.folder / name).read_text() == "mine" and not COIN.has("posterior.nc")


def test_a_run_leaves_an_index_of_the_users():
    Path("index.html").write_text("mine")
    assert in_process("run", "--out", ".").exit_code == 2
    assert Path("index.html").read_text() == "mine"


def test_touch_is_refused_and_leaves_the_receipts():
    do(COIN)
    refused = in_process("run", "--touch")
    assert (refused.exit_code, "goes by content" in refused.output, COIN.is_current()) == (2, True, True)


def test_a_rules_command_holds_nothing_that_bash_or_cmd_would_read():
    name = AWKWARD + " %PATH% ~ ^ + \\ 身長"
    command = launch.shell_command("check", "--", f"{name}.yaml", output=name, log=f"{name}.log")
    assert re.fullmatch(r"[\w /=+.-]+", command.partition(" -P ")[2], re.ASCII)
    assert subprocess.run(command, shell=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).returncode == 0
    log = Path(f"{name}.log").read_text(encoding="utf-8")
    assert Path(name).exists() and f"{name}.yaml" in log and log.endswith("Ended with status 2.\n")


def test_a_second_run_is_kept_out():
    claim(COIN.results.resolve())
    second = run(*RUN)
    assert second.returncode == 2 and "another run" in second.stderr
