"""The set-up scripts, run in a copy of the checkout with stand-ins as the only programs on the PATH."""

import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
RECORD = 'echo "${0##*/} $*${CXX:+ with $CXX and $CC}" >>"$LOG"'
UV = f'[ "$1" = --version ] && echo uv 0.9.0 && exit; {RECORD}'
MACHINE = {
    "uname": '[ "$1" = -s ] && echo Linux || echo Linux x86_64',
    "python3": "echo Python 3.14.2",
    "java": "echo 'openjdk version \"17.0.1\"' >&2",
    "g++": "echo 12",
    "make": "",
    "uv": UV,
}
SYNC = "uv sync --inexact --python python3"
WITH_HOROVOD = f"{SYNC} --extra horovod with g++ and gcc"
UV_THAT_CANNOT_BUILD = {"uv": f'{UV}; [ -z "$CXX" ]'}


def write_program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def run(tmp_path):
    """Gives the exit status, the messages and the calls made. A program set to None is not installed."""
    checkout, programs, log = tmp_path / "my checkout", tmp_path / "bin", tmp_path / "log"
    for folder in ["scripts", ".ci"]:
        shutil.copytree(ROOT / folder, checkout / folder)
    for tool in ["moocrec", "ruff", "lint-imports", "mypy", "pytest"]:
        write_program(checkout / ".venv/bin" / tool, RECORD)
    programs.mkdir()
    for real in ["bash", "dirname", "mkdir", "cp", "rm", "tar", "gzip"]:
        (programs / real).symlink_to(shutil.which(real))
    write_program(tmp_path / "downloaded-uv", UV)
    log.touch()

    def run(script, *arguments, changes=(), horovod=True, **environment):
        for name, body in (MACHINE | dict(changes)).items():
            if body is not None:
                write_program(programs / name, body)
        write_program(checkout / ".venv/bin/python", f'[ "$1" = -c ] && exit {int(not horovod)}')
        environment |= {"PATH": str(programs), "LOG": str(log)}
        done = subprocess.run(
            [checkout / script, *arguments], env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        return done.returncode, done.stderr, log.read_text().splitlines()

    return run


@pytest.mark.parametrize(
    ("changes", "messages"),
    [
        ({"java": None}, ["Java 17 or later: sudo apt-get install openjdk-17-jre-headless"]),
        ({"java": "echo 'java version \"1.8.0\"' >&2"}, ["Java 17"]),
        ({"java": None, "dnf": ""}, ["sudo dnf install java-"]),
        ({"java": None, "uname": "echo Darwin"}, ["brew install openjdk@17"]),
        ({"python3": "echo Python 3.10.4", "java": None}, ["sudo apt-get install python3.14", "Java 17"]),
        ({"uv": None, "python3": '[ "$1" = --version ] && echo Python 3.14.2'}, ["apt-get install python3-pip"]),
    ],
)
def test_missing_prerequisites_are_named_before_any_download(run, changes, messages):
    status, said, calls = run("scripts/demo", changes=changes)
    assert (status, calls) == (1, [])
    assert all(message in said for message in messages), said


def test_python_3_14_is_chosen_over_a_newer_default(run):
    _, _, calls = run("scripts/install", changes={"python3": "echo Python 3.15.1", "python3.14": "echo Python 3.14.8"})
    assert calls == [WITH_HOROVOD.replace("python3", "python3.14")]


def test_java_home_is_what_spark_would_use(run):
    status, said, _ = run("scripts/install", JAVA_HOME="/no/java")
    assert status == 1
    assert "JAVA_HOME is /no/java" in said


def test_the_demo_uses_two_workers(run):
    assert run("scripts/demo", "--output", "x") == (0, "", [WITH_HOROVOD, "moocrec demo --workers 2 --output x"])


def test_an_older_compiler_is_chosen_over_gcc_14(run):
    _, _, calls = run("scripts/install", changes={"g++": "echo 14", "g++-13": "echo 13.2.0"})
    assert calls == [f"{SYNC} --extra horovod with g++-13 and gcc-13"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"g++": "echo 14"}, "sudo apt-get install g++-12"),
        ({"g++": None}, "sudo apt-get install g++-12"),
        ({"make": None}, "sudo apt-get install make"),
        ({"uname": "echo Darwin"}, "only on x86-64 Linux"),
        (UV_THAT_CANNOT_BUILD, "Horovod did not build"),
    ],
)
def test_without_horovod_the_demo_says_why_and_uses_one_worker(run, changes, message):
    status, said, calls = run("scripts/demo", changes=changes, horovod=False)
    assert (status, calls[-2:]) == (0, [SYNC, "moocrec demo --workers 1"])
    assert message in said


def test_the_gpu_build_replaces_the_cpu_one_after_horovod_is_built(run):
    assert run("scripts/install", MOOCREC_GPU="yes")[2] == [
        WITH_HOROVOD,
        "uv pip uninstall --python .venv tensorflow-cpu",
        f"{SYNC} --extra gpu --no-install-package tensorflow-cpu --reinstall-package tensorflow",
    ]


@pytest.mark.parametrize("gpu", [False, True])
def test_packing_installs_a_copy_of_the_package_and_archives_it(run, tmp_path, gpu):
    folders = '"$UV_PROJECT_ENVIRONMENT/lib/pyspark/jars" "$UV_PROJECT_ENVIRONMENT/lib/moocrec_spark"'
    install = f'{UV}; [ "$1" != sync ] || mkdir -p {folders}'
    status, _, calls = run("scripts/pack", *["--gpu"] * gpu, "packed", changes={"uv": install})
    assert status == 0 and "--no-dev --no-editable" in calls[0]
    assert ["--extra gpu" in call for call in calls] == ([False, False, True] if gpu else [False])
    with tarfile.open(tmp_path / "packed/environment.tar.gz") as archive:
        assert sorted(archive.getnames()) == [".", "./lib", "./lib/moocrec_spark", "./lib/pyspark"]


def test_horovod_can_be_skipped(run):
    assert run("scripts/install", MOOCREC_HOROVOD="no")[2] == [SYNC]


@pytest.mark.parametrize(
    ("changes", "expected"), [({"g++": "echo 14"}, []), (UV_THAT_CANNOT_BUILD, [WITH_HOROVOD]), ({}, [WITH_HOROVOD])]
)
def test_ci_fails_without_a_working_horovod(run, changes, expected):
    status, _, calls = run(".ci/run", changes=changes, horovod=False)
    assert (status, calls) == (1, expected)


@pytest.mark.parametrize("uv", [None, "echo uv 0.4.1"])
def test_a_missing_or_old_uv_is_fetched(run, uv):
    python = 'echo Python 3.14.2; [ "$3" != install ] || { mkdir -p .uv/bin; cp ../downloaded-uv .uv/bin/uv; }'
    assert run("scripts/install", changes={"uv": uv, "python3": python})[2] == [WITH_HOROVOD]


def test_the_test_script_runs_every_check(run):
    status, _, calls = run("scripts/test", "-k", "x")
    assert (status, calls[1:-1]) == (0, ["ruff check", "ruff format --check", "lint-imports --no-cache", "mypy "])
    assert calls[-1].startswith("pytest ") and calls[-1].endswith(" -k x")
