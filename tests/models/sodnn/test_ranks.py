"""Real Horovod ranks in a real barrier stage."""

import os
import signal
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from unittest.mock import patch

import numpy as np
import pytest
from pyspark.sql import functions as F

from moocrec_spark.config import Config
from moocrec_spark.core.errors import InputError
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import in_share, prepare
from moocrec_spark.dataset.parcels import gather
from moocrec_spark.io.tables import EVENTS, Tables
from moocrec_spark.models.sodnn import launch as launching
from moocrec_spark.models.sodnn.launch import launch
from moocrec_spark.models.sodnn.loop import Loop, Progress
from moocrec_spark.models.sodnn.ranks import choose_workers, joined, placement, rendezvous
from moocrec_spark.models.sodnn.runtime import start_tensorflow
from tests.networks import make_task

needs_horovod = pytest.mark.skipif(
    not find_spec("horovod") and not os.environ.get("CI"), reason="Horovod is not installed"
)
CONFIG = Config().changed({"network": {"dropout": 0, "epochs": 2, "batch": 100, "learning_rate": 0.002}})


@pytest.fixture(scope="module")
def log(spark):
    rows = [
        (f"l{i}", f"c{(i + step * (1 + i % 3)) % 20}", float(step), None, None)
        for i in range(150)
        for step in range(1 + i % 6)
    ]
    return prepare(Tables(spark.createDataFrame(rows, EVENTS), len(rows), "position"), Config())


def train_on_share(task, address, cut, batches):
    """Every task is given everyone, and keeps the learners on its side of the cut."""
    start_tensorflow()
    everyone = Histories.concat(list(batches))
    with joined(address) as (rank, sum_over_ranks):
        shard = everyone.take(np.split(np.arange(len(everyone)), [cut])[rank.number])
        final = Loop(task, shard, rank.number, sum_over_ranks).run(Progress()).weights_after(1)[0]
    yield final


def train_two_ranks(spark, log, task):
    twice = log.histories.withColumn("copy", F.explode(F.array(F.lit(0), F.lit(1)))).repartitionByRange(2, "copy")
    with rendezvous(spark.sparkContext, 2) as address:
        assert address[0] == "127.0.0.1"
        return gather(twice, log.catalogue.ids, partial(train_on_share, task, address, 10), barrier=True)


@needs_horovod
def test_ranks_that_read_different_courses_end_with_the_same_weights(spark, log):
    task = make_task(log, CONFIG.changed({"network": {"negatives": 2, "batch": 10}}))
    first, second = train_two_ranks(spark, log, task)
    np.testing.assert_equal(first, second)
    assert (first["course_bias"] != Loop(task, log.sample, 0, list).network.export_weights()["course_bias"]).all()


@needs_horovod
def test_two_uneven_ranks_end_with_the_same_weights_as_each_other_and_as_one(spark, log):
    task = make_task(log, CONFIG, share=0.3)
    first, second = train_two_ranks(spark, log, task)
    np.testing.assert_equal(first, second)
    alone = Loop(task, log.sample, 0, list)
    untrained, one = alone.network.export_weights(), alone.run(Progress()).weights_after(1)[0]
    assert np.abs(one["course_input"] - untrained["course_input"]).max() > 5e-3
    for name in one:
        np.testing.assert_allclose(first[name], one[name], atol=1e-4)


@needs_horovod
def test_an_empty_shard_does_not_hang(log):
    one_learner = replace(log, histories=log.histories.where("learner_id = 'l5'"))
    progress, ranks = launch(one_learner, make_task(log, CONFIG), workers=2)
    assert [(rank.local_rank, rank.gpu, rank.device) for rank in ranks] == [(0, None, "CPU:0"), (1, None, "CPU:0")]
    assert progress.finished and progress.losses[1].training < progress.losses[0].training


def failing_rank(notes, dies, *arguments):
    """Makes rank 1 raise, or die once, in its second pass. It also notes each step that rank 1 makes."""
    real_step = Loop._step

    def noted_step(loop, number, current, step, batches):
        if loop.rank == 1:
            first_time = f"{number, step}\n" not in notes.read_text()
            with notes.open("a") as file:
                file.write(f"{number, step}\n")
            if (number, step) == (1, 0) and first_time:
                if dies:
                    os.kill(os.getpid(), signal.SIGKILL)
                raise ZeroDivisionError("rank 1 fell over")
        return real_step(loop, number, current, step, batches)

    with patch.object(Loop, "_step", noted_step):
        yield from launching.run_rank(*arguments)


def launch_failing(log, config, notes, dies):
    notes.touch()
    task = make_task(log, config)
    with patch.object(launching, "run_rank", partial(failing_rank, notes, dies)):
        return launch(log, task, workers=2)


@needs_horovod
def test_a_rank_that_raises_fails_the_job_with_its_own_error(log, tmp_path):
    with pytest.raises(Exception, match="ZeroDivisionError: rank 1 fell over"):
        launch_failing(log, CONFIG, tmp_path / "steps", dies=False)
    assert (tmp_path / "steps").read_text().count("(0, 0)") == 1


@needs_horovod
def test_after_a_rank_dies_training_goes_on_from_its_checkpoint(log, tmp_path):
    config = CONFIG.changed({"network": {"batch": 5, "checkpoint_seconds": 0}})  # 105 steps a pass
    progress, _ = launch_failing(log, config, tmp_path / "steps", dies=True)
    steps = (tmp_path / "steps").read_text().splitlines()
    assert progress.finished
    assert [steps.count(f"({step})") for step in ("0, 99", "0, 100", "1, 0", "1, 104")] == [1, 2, 2, 1]


def test_a_rank_that_cannot_use_its_gpu_stops(monkeypatch):
    start_tensorflow()
    monkeypatch.setattr("moocrec_spark.models.sodnn.runtime.given_gpu", lambda: "5")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5")
    with pytest.raises(RuntimeError, match="GPU 5, but its TensorFlow is the build for CPUs"):
        start_tensorflow()


def test_placement():
    places = [list(placement(["a", "b", "a"], rank).values()) for rank in range(3)]
    assert places == [[0, 3, 0, 2, 0, 2], [1, 3, 0, 1, 1, 2], [2, 3, 1, 2, 0, 1]]


@needs_horovod
def test_too_many_ranks_are_refused(spark):
    assert [choose_workers(spark.sparkContext, wanted) for wanted in (0, 1, 2)] == [1, 1, 2]
    with pytest.raises(InputError, match="room for 2"):
        choose_workers(spark.sparkContext, 3)


def test_without_horovod_more_workers_say_how_to_install_it(spark, monkeypatch):
    monkeypatch.setattr("moocrec_spark.models.sodnn.ranks.find_spec", lambda name: None)
    assert choose_workers(spark.sparkContext, 0) == 1
    with pytest.raises(InputError, match="scripts/install"):
        choose_workers(spark.sparkContext, 2)


def test_a_share_of_the_learners_trains_as_a_log_of_only_them(log):
    task = make_task(log, CONFIG)
    half = replace(log, histories=log.histories.where(in_share(0.5)))
    everyone, bounded, expected = (
        launch(each, task, 1, share)[0].weights_after(1)[0] for each, share in ((log, 1), (log, 0.5), (half, 1))
    )
    assert all(np.array_equal(bounded[name], expected[name]) for name in expected)
    assert not all(np.allclose(bounded[name], everyone[name]) for name in expected)
