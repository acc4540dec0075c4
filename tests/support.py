"""Builds learners and logs without Spark, for the tests of kernels."""

import numpy as np
import pyarrow as pa

from moocrec_spark.config import Config
from moocrec_spark.dataset.catalogue import Catalogue
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Counts, Log, Ratings, Summary
from moocrec_spark.io.tables import DAY, Course
from moocrec_spark.models.contract import Context
from moocrec_spark.models.profiles.clusters import ProfileModel
from moocrec_spark.models.profiles.components import Components
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import Features, shares

TEXTS = pa.list_(pa.string())
PEOPLE = {
    "job": TEXTS,
    "company": pa.string(),
    "language": TEXTS,
    "categories": TEXTS,
    "numbers": pa.list_(pa.float64()),
    "excluded": TEXTS,
}
EVENT = pa.struct({"course_id": pa.string(), "time": pa.float64(), "rating": pa.float64(), "completed": pa.bool_()})


def make_histories(histories, catalogue, **people):
    """An event is a course id, or (course id, day, rating, completed) with the later parts optional."""

    def event(position, given):
        given = (given,) if isinstance(given, str) else tuple(given)
        course, day, rating, completed = given + (None, position, None, True)[len(given) :]
        return {"course_id": course, "time": day * DAY, "rating": rating, "completed": completed}

    count = len(histories)
    columns = {
        "learner_id": pa.array([f"learner-{i}" for i in range(count)], pa.string()),
        "key": np.sort(np.random.default_rng(0).integers(-(2**63), 2**63 - 1, count)),
        "history": pa.array([[event(*pair) for pair in enumerate(events)] for events in histories], pa.list_(EVENT)),
        **{name: pa.array(people.get(name, [None] * count), kind) for name, kind in PEOPLE.items()},
    }
    return Histories.from_arrow(pa.record_batch(columns), catalogue.ids)


def make_log(histories, courses=None, clock="timestamp", visibility=None, **people):
    """A log whose sample is everyone, in the order given. Courses are numbered in the order given, or by id."""
    ids = {event if isinstance(event, str) else event[0] for events in histories for event in events}
    catalogue = Catalogue(courses or [Course(id_) for id_ in sorted(ids)])
    sample = make_histories(histories, catalogue, **people)
    ratings = sample.rating[~np.isnan(sample.rating)].astype(float)
    scale = Ratings(ratings.min(), ratings.max(), ratings.mean()) if len(ratings) else None
    newest = float(sample.time.max())
    summary = Summary(len(sample), int((sample.lengths == 0).sum()), len(sample.course), clock, newest, newest, scale)
    weights = (None, ~np.isnan(sample.rating), np.nan_to_num(sample.rating))
    counts = Counts(*(np.bincount(sample.course, w, len(catalogue)).astype(float) for w in weights))
    return Log(None, catalogue, summary, counts, sample, 1.0, visibility or {})


def make_profiles(log, centres=None):
    """Profiles with no components. `centres` are over the capabilities; by default there is one cluster."""
    features = Features.choose(log.catalogue, shares(log.sample, Memory(log.summary, True)), seed=0)
    inputs = len(features.pca_input_names)
    components = Components(np.zeros(inputs), np.zeros(inputs), np.zeros((inputs, 0)), np.zeros(0), [], None)
    centres = np.zeros((1, len(features.capability_names))) if centres is None else np.array(centres, float)
    return ProfileModel(features, components, np.ones(2), centres, [])


def make_context(log, config=None, **learned):
    return Context(log, config or Config(), learned)
