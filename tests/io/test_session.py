"""The command line's own Spark session: stopping it, and what it leaves on the disk."""

import errno
import os
import re
import signal
import subprocess
import sys
import time

import pytest

from moocrec_spark.cli import session
from moocrec_spark.cli.heartbeat import heartbeat

ENDLESS_RUN = """
import sys
from moocrec_spark.cli.session import spark_session
from moocrec_spark.io.publish import publishing

with spark_session("run", "local[1]") as spark, publishing(spark, sys.argv[1], False, []) as folder:
    folder.write_bytes("run.json", b"{}")
    folder.write_table("lists", spark.range(10**15).where("id = 0 OR hash(id) = id + 1e12"), "parquet")
"""


def test_sigterm_during_an_action_ends_the_run_tidily(tmp_path):
    scratch, outputs = tmp_path / "scratch", tmp_path / "outputs"
    command = [sys.executable, "-c", ENDLESS_RUN, outputs / "out"]
    environment = os.environ | {"SPARK_LOCAL_DIRS": str(scratch)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, umask=0o022) as run:
        try:
            while not (written := list(outputs.rglob("part-*"))):
                assert run.poll() is None
                time.sleep(0.1)
            assert {folder.stat().st_mode & 0o777 for folder in scratch.iterdir()} == {0o700}
            assert written[0].stat().st_mode & 0o777 == 0o644
            run.send_signal(signal.SIGTERM)
            assert run.communicate(timeout=8)[1] == "moocrec: stopped by SIGTERM.\n"
        finally:
            run.kill()
    assert (run.returncode, list(outputs.iterdir())) == (143, [])


def test_ctrl_c_prints_no_traceback():
    program = "from moocrec_spark.cli.stopping import *\nwith stoppable(): signal.raise_signal(signal.SIGINT)"
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (130, "moocrec: stopped by SIGINT.\n")


@pytest.mark.parametrize("in_python", [True, False])
def test_a_full_disk_is_one_line(capsys, in_python):
    with pytest.raises(SystemExit, match="No space is left"), session._explaining_failures() as noise:
        noise.write(b"" if in_python else b"java.io.IOException: No space left on device\n")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) if in_python else RuntimeError("Job aborted")
    assert capsys.readouterr().err == ""


def test_a_long_stage_says_how_far_it_has_come(spark, caplog):
    with caplog.at_level("INFO", "moocrec"), heartbeat(spark.sparkContext, seconds=0.1):
        spark.range(4, numPartitions=4).selectExpr("java_method('java.lang.Thread', 'sleep', 700L)").collect()
    assert re.search("Tasks done in this Spark stage: [0-3] of 4", caplog.text)
