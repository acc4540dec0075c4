"""Trains the real network in this process, on logs made without Spark."""

from dataclasses import replace

from moocrec_spark.dataset.holdout import LastCourses
from moocrec_spark.models.sodnn.loop import Loop, Progress
from moocrec_spark.models.sodnn.model import training_task, untrained
from tests.support import make_profiles


def make_task(log, config, share=0.0, centres=None, holdout=None):
    holdout = holdout or LastCourses(share)
    return training_task(untrained(log, config), log, log, make_profiles(log, centres), holdout, config)


def train_here(log, config):
    progress = Loop(make_task(log, config), log.sample, 0, list).run(Progress())
    return replace(untrained(log, config), weights=progress.weights_after(1), losses=progress.losses)
