"""Finding the newest model, and deleting old outputs."""

import time

import moocrec_spark
from moocrec_spark.artifact.newest import newest_model
from moocrec_spark.io.storage import Folder
from tests.outputs import write_output

LISTS = {"ann": ("model", "a")}


def test_the_newest_finished_model_is_found(spark, tmp_path):
    now = time.time()
    write_output(tmp_path / "models/9", "2025-03-10", model=True, finished=now - 200)
    newest = write_output(tmp_path / "models/10", "2025-03-10", model=True, finished=now - 100)
    write_output(tmp_path / "models/for-an-earlier-date", "2025-01-01", model=True)
    write_output(tmp_path / "lists", "2025-03-11", LISTS)
    write_output(tmp_path / ".being-written.staging", "2025-03-17", model=True)
    (write_output(tmp_path / "unfinished", "2025-03-17", model=True) / "_SUCCESS").unlink()
    assert newest_model(Folder(spark, str(tmp_path))).local == newest


def test_only_old_outputs_of_moocrecs_own_are_deleted(moocrec, tmp_path):
    base = tmp_path / "base"
    for name in ("unused", "pinned", "newest"):
        write_output(base / name, "2025-01-01", model=True, model_id=name)
    for day in (1, 2, 3, 4, 5):
        write_output(base / f"03/0{day}", f"2025-03-0{day}", LISTS, model_id="pinned")
    write_output(base / "mistyped", "2205-03-01", LISTS)
    (base / "newest/_SUCCESS").touch()
    (base / "03/01/notes.txt").write_text("mine")
    (base / "export").mkdir()
    (base / "export/_SUCCESS").touch()
    (base / "link").symlink_to(elsewhere := write_output(tmp_path / "elsewhere", "2024-01-01", LISTS))

    assert len(moocrec_spark.prune(base, 2, dry_run=True).deleted) == 3 and (base / "03/02").exists()
    status, printed = moocrec("prune", "--from", base, "--keep-days", 2)
    assert status == 0 and "holds notes.txt" in printed
    assert {path.name for path in base.iterdir()} == {"03", "export", "link", "mistyped", "newest", "pinned"}
    assert {path.name for path in (base / "03").iterdir()} == {"01", "04", "05"} and elsewhere.exists()


def test_outputs_also_age_by_the_clock_but_the_newest_stays(spark, tmp_path):
    for name, days in (("older", 50), ("old", 40)):
        write_output(tmp_path / name, "2025-03-01", LISTS, finished=time.time() - days * 86_400)
    pruned = moocrec_spark.prune(tmp_path, 30)
    assert (pruned.deleted, list(pruned.spared)) == ([str(tmp_path / "older")], [str(tmp_path / "old")])
