"""A standalone master and two workers on loopback, with the Python environment sent through --archives."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
import venv
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import psutil
import pytest

from moocrec_spark.demo.generate import generate

ROOT = Path(__file__).parents[2]
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:MetaspaceSize=256m"
needs_horovod = pytest.mark.skipif(not find_spec("horovod") and not os.environ.get("CI"), reason="Horovod is missing")


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder, options = tmp_path_factory.mktemp("input"), []
    for name, table in vars(generate(learners=1500, courses=80, seed=2)).items():
        table.to_csv(folder / f"{name}.csv", index=False)
        options += [f"--{name}", folder / f"{name}.csv"]
    return options


def pack_thinly(folder):
    """Like scripts/pack, but it borrows the libraries and the checkout, to save packing and compiling."""
    venv.create(environment := folder / "environment", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": environment}))
    (packages / "borrowed.pth").write_text(f"{sysconfig.get_path('purelib')}\n{ROOT}\n")
    shutil.make_archive(environment, "gztar", environment)


def start(*command, cwd=None, **variables):
    return psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, cwd=cwd, env=os.environ | variables
    )


def read_until(job, text, seen):
    for line in job.stdout:
        seen.append(line)
        if text in line:
            return
    pytest.fail(f"The job ended before {text!r}:\n{''.join(seen)}")


def descendants(job, word):
    found = []
    for process in job.children(recursive=True):
        try:
            found += [process] if word in " ".join(process.cmdline()) else []
        except psutil.Error:
            continue
    return found


def wait_for(find):
    deadline = time.monotonic() + 120
    while not (found := find()):
        assert time.monotonic() < deadline, "The job never got that far."
        time.sleep(0.01)
    return found


def python_workers(job):
    executors = descendants(job, "CoarseGrainedExecutorBackend")
    return [(executor, worker) for executor in executors for worker in descendants(executor, "pyspark.daemon")]


def listens(worker):
    return any(connection.status == "LISTEN" for connection in worker.net_connections())


def frozen_rank(job):
    """The executor of a rank that is now frozen in mid-round. Of the daemon's children, only a rank listens."""
    for executor, worker in python_workers(job):
        with suppress(psutil.Error):
            if worker.ppid() != executor.pid and listens(worker):
                worker.suspend()
                wait_for(lambda worker=worker: worker.status() == psutil.STATUS_STOPPED)
                if listens(worker):
                    return executor
                worker.resume()
    return None


def kill_with_children(process):
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            member.kill()


def kill_an_executor_in_scoring(job, staging):
    """The lists are scored in one stage, which can't end while the workers are frozen."""
    (lists,) = wait_for(lambda: list(staging.glob(".out.*/recommendations")))  # the counts before it need the workers
    workers = python_workers(job)
    for _, worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.suspend()
    time.sleep(1)  # for the tasks to reach the workers
    assert not (lists / "_SUCCESS").exists()
    kill_with_children(workers[0][0])
    for _, worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.resume()


@needs_horovod
def test_a_job_on_a_cluster_survives_losing_executors(tables, tmp_path):
    pack_thinly(tmp_path / "packed")
    # As in cluster deploy mode, the driver starts in a folder that holds only what --files sent.
    (driver := tmp_path / "driver").mkdir()
    (driver / "site.toml").write_text("[network]\ncheckpoint_seconds = 0\nepochs = 1\nbatch = 50\n")
    submit = [ROOT / "scripts/cluster", tmp_path / "packed", "--files", driver / "site.toml"]
    submit += ["--driver-java-options", QUICK_JVM, "--conf", f"spark.executor.extraJavaOptions={QUICK_JVM}"]
    options = ["--output", tmp_path / "out", "--config", "site.toml"]
    job = start(*submit, ROOT / "jobs/run.py", *tables, *options, cwd=driver)
    seen = []
    try:
        read_until(job, "Training made a checkpoint", seen)
        kill_with_children(wait_for(lambda: frozen_rank(job)))
        read_until(job, "Training lost a worker", seen)
        checkpoint = [line for line in seen if "made a checkpoint" in line][-1].partition(" at ")[2]
        assert seen[-1].endswith(f"goes on from {checkpoint}")
        read_until(job, "lists ...", seen)
        kill_an_executor_in_scoring(job, tmp_path)
        read_until(job, "Wrote lists for 1,500 learners", seen)
        assert job.wait() == 0
    finally:
        if job.poll() is None:
            for _, worker in python_workers(job):
                kill_with_children(worker)  # a frozen one would hold the job's output open
            descendants(job, "SparkSubmit")[0].kill()
            job.communicate()
    record, lists = (
        json.loads((tmp_path / "out/run.json").read_text()),
        pd.read_parquet(tmp_path / "out/recommendations"),
    )
    assert len(lists.drop_duplicates(["learner_id", "course_id"])) == len(lists) == 15_000
    assert record["check"]["gain"]["low"] > 0.2
    assert sorted((rank["local_rank"], rank["device"]) for rank in record["ranks"]) == [(0, "CPU:0"), (1, "CPU:0")]


@needs_horovod
def test_dynamic_allocation_is_refused_under_spark_submit(tables, tmp_path):
    folder = Path(sys.executable).parent
    command = [folder / "spark-submit", "--conf", "spark.dynamicAllocation.enabled=true", ROOT / "jobs/train.py"]
    job = start(
        *command, *tables, "--workers", "2", "--output", tmp_path / "out", PATH=f"{folder}:{os.environ['PATH']}"
    )
    text = job.communicate()[0]
    assert job.returncode == 2 and "spark.dynamicAllocation.enabled=false" in text and "read ..." not in text


@needs_horovod
def test_a_local_run_is_quiet_stays_on_loopback_and_leaves_the_old_output_whole_when_killed(tables, tmp_path):
    (out := tmp_path / "out").mkdir()
    earlier = {"run.json": '{"moocrec": "0.1.0"}', "_SUCCESS": "run.json\n"}
    for name, text in earlier.items():
        (out / name).write_text(text)
    job = start(
        Path(sys.executable).with_name("moocrec"), "run", *tables, "--workers", "2", "--output", out, "--overwrite"
    )
    seen, listening = [], set()
    read_until(job, "network ...", seen)
    while not list(tmp_path.glob(".out.*/model/model.json")) and job.poll() is None:
        family = {job.pid, *(child.pid for child in job.children(recursive=True))}
        listening |= {c.laddr for c in psutil.net_connections() if c.status == "LISTEN" and c.pid in family}
        time.sleep(0.2)
    kill_with_children(job)
    assert all(" INFO " in line or "bulk enrolments" in line for line in seen + job.stdout.readlines())
    assert len(listening) > 3 and {address.ip.removeprefix("::ffff:") for address in listening} <= {"127.0.0.1", "::1"}
    assert {path.name: path.read_text() for path in out.iterdir()} == earlier
    assert list(tmp_path.rglob("_SUCCESS")).count(out / "_SUCCESS") == 1 and not list(tmp_path.glob(".out.*/_SUCCESS"))
