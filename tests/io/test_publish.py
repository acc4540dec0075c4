import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier

import pytest
from py4j.protocol import Py4JError

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.publish import publishing
from moocrec_spark.io.storage import Folder

KILLED_RUN = ".out." + "0" * 32


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def fill(folder, label):
    folder.write_bytes("run.json", json.dumps({"moocrec": label}).encode())
    folder.write_bytes(f"model/{label}", b"weights")


def publish(spark, output, label, overwrite=False, inputs=()):
    with publishing(spark, str(output), overwrite, [str(path) for path in inputs]) as staging:
        fill(staging, label)


def assert_holds_only(out, label):
    files = {str(path.relative_to(out.parent)) for path in out.parent.rglob("*") if path.suffix != ".crc"}
    assert files == {"out", "out/_SUCCESS", "out/run.json", "out/model", f"out/model/{label}"}
    assert json.loads((out / "run.json").read_text()) == {"moocrec": label}


def test_nothing_appears_until_the_run_is_complete(spark, tmp_path):
    out = tmp_path / "new parent" / "out"
    with publishing(spark, str(out), False, []) as staging:
        fill(staging, "first")
        assert not out.exists()
        assert not list(tmp_path.rglob("_SUCCESS"))
    assert_holds_only(out, "first")


def test_an_empty_folder_is_used_and_stays_private(spark, out):
    out.mkdir(mode=0o700)
    publish(spark, out, "first")
    assert_holds_only(out, "first")
    assert out.stat().st_mode & 0o777 == 0o700


def test_an_earlier_run_is_replaced_only_with_overwrite(spark, out):
    publish(spark, out, "first")
    with pytest.raises(InputError, match="Add --overwrite"), publishing(spark, str(out), False, []):
        pytest.fail("work began")
    assert_holds_only(out, "first")
    (out / ".DS_Store").touch()
    publish(spark, out, "second", overwrite=True)
    assert_holds_only(out, "second")


def test_a_link_to_the_output_is_followed(spark, tmp_path):
    out = tmp_path / "disk" / "out"
    publish(spark, out, "first")
    (tmp_path / "link").symlink_to(out)
    publish(spark, tmp_path / "link", "second", overwrite=True)
    assert (tmp_path / "link").is_symlink()
    assert_holds_only(out, "second")


def test_a_failed_run_leaves_the_earlier_one(spark, out):
    publish(spark, out, "first")
    with pytest.raises(KeyboardInterrupt), publishing(spark, str(out), True, []) as staging:
        fill(staging, "second")
        raise KeyboardInterrupt
    assert_holds_only(out, "first")


def test_a_failed_move_puts_the_earlier_run_back(spark, out, monkeypatch):
    publish(spark, out, "first")
    move_to = Folder.move_to

    def fail_for_staging(folder, target):
        if folder.name.endswith(".staging"):
            raise OSError("disk error")
        return move_to(folder, target)

    monkeypatch.setattr(Folder, "move_to", fail_for_staging)
    with pytest.raises(OSError, match="disk error"):
        publish(spark, out, "second", overwrite=True)
    assert_holds_only(out, "first")


@pytest.mark.parametrize("run_json", ['{"tool": 1}', '["moocrec"]', "not json"])
def test_another_programs_folder_is_never_replaced(spark, out, run_json):
    out.mkdir()
    (out / "run.json").write_text(run_json)
    (out / "_SUCCESS").write_text("run.json")
    with pytest.raises(InputError, match="not a finished moocrec run"):
        publish(spark, out, "first", overwrite=True)
    assert (out / "run.json").read_text() == run_json


@pytest.mark.parametrize("name", ["notes.txt", "model/notes.txt", "metrics.csv"])
def test_a_file_that_the_user_added_is_kept_even_if_added_during_the_run(spark, out, name):
    publish(spark, out, "first")
    with pytest.raises(InputError, match=f"holds {name}"), publishing(spark, str(out), True, []):
        (out / name).write_text("mine")
    with pytest.raises(InputError, match=f"holds {name}"), publishing(spark, str(out), True, []):
        pytest.fail("work began")
    (out / name).unlink()
    assert_holds_only(out, "first")


def test_inputs_are_never_replaced_or_written_into(spark, tmp_path):
    out = tmp_path / "runs" / "out"
    publish(spark, out, "first")
    (tmp_path / "link").symlink_to(out / "model")
    for source in [out, (out / "model").as_uri(), f"{out}/../out/", tmp_path / "link", out.parent]:
        with pytest.raises(InputError, match="this run's input"):
            publish(spark, out, "second", overwrite=True, inputs=[source])
    publish(spark, out, "third", overwrite=True, inputs=[f"{out}-of-yesterday"])
    assert_holds_only(out, "third")


@pytest.mark.parametrize(
    ("output", "message"),
    [("file", "is a file"), ("file/out", "Cannot write"), (".", "working directory"), ("", "empty")],
)
def test_impossible_outputs_are_refused(spark, tmp_path, monkeypatch, output, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match=message):
        publish(spark, output, "first", overwrite=True)
    assert (tmp_path / "file").read_text() == "mine"


def test_the_slower_of_two_runs_is_refused_without_overwrite(spark, out):
    with pytest.raises(InputError, match="already holds a run"), publishing(spark, str(out), False, []) as slower:
        fill(slower, "slower")
        publish(spark, out, "faster")
    assert_holds_only(out, "faster")


def test_runs_that_finish_together_do_not_mix(spark, out):
    publish(spark, out, "first")
    labels = ["a", "b", "c"]
    finish_line = Barrier(len(labels), timeout=30)

    def run(label):
        with suppress(InputError, Py4JError), publishing(spark, str(out), True, []) as staging:
            fill(staging, label)
            finish_line.wait()

    with ThreadPoolExecutor(len(labels)) as pool:
        list(pool.map(run, labels))
    winner = json.loads((out / "run.json").read_text())["moocrec"]
    assert winner in labels
    assert_holds_only(out, winner)


def test_a_killed_runs_files_block_nothing_and_go_after_a_week(spark, out):
    leftover = out.with_name(f"{KILLED_RUN}.staging")
    (leftover / "model").mkdir(parents=True)
    publish(spark, out, "first")
    assert leftover.exists()
    os.utime(leftover, (0, 0))
    publish(spark, out, "second", overwrite=True)
    assert_holds_only(out, "second")


@pytest.mark.parametrize("output", ["2024-04-{}", "2024-04-{}/lists", "2024/{}/01"])
def test_a_killed_runs_files_go_whatever_its_date(spark, tmp_path, output):
    def hidden(day, state):
        earlier = tmp_path / output.format(day)
        folder = earlier.with_name(f".{earlier.name}.{'0' * 32}.{state}")
        folder.mkdir(parents=True)
        return folder

    killed, running, being_replaced = hidden("01", "staging"), hidden("08", "staging"), hidden("08", "replaced")
    os.utime(killed, (0, 0))
    publish(spark, tmp_path / output.format("09"), "first")
    assert (killed.exists(), running.exists(), being_replaced.exists()) == (False, True, True)


@pytest.mark.parametrize("leave", [shutil.move, shutil.copytree], ids=["between the renames", "after them"])
def test_a_run_killed_while_replacing_loses_nothing(spark, out, leave):
    publish(spark, out, "first")
    leave(out, out.with_name(f"{KILLED_RUN}.replaced"))
    with pytest.raises(InputError, match="already holds a run"):
        publish(spark, out, "second")
    assert_holds_only(out, "first")


def test_other_hadoop_file_systems_work(spark, out):
    session = spark.newSession()
    session.conf.set("fs.viewfs.mounttable.publish.link./runs", out.parent.as_uri())
    out.mkdir()
    publish(session, "viewfs://publish/runs/out", "first")
    publish(session, "viewfs://publish/runs/out", "second", overwrite=True)
    assert_holds_only(out, "second")
