"""Trains the real models in this process, on logs made without Spark."""

from dataclasses import replace

from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.models.sodnn.loop import Loop, Progress
from moocrec_spark.models.sodnn.model import training_task, untrained
from tests.support import make_profiles


def make_task(log, config, share=0.0, centres=None):
    return training_task(untrained(log, config), log, make_profiles(log, centres), Holdout(share), config)


def train_here(log, config):
    progress = Loop(make_task(log, config), log.sample, 0, list).run(Progress())
    return replace(untrained(log, config), weights=list(progress.final.values()), losses=progress.losses)
