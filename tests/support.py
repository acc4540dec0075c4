"""Builds learners and logs without Spark, for the tests of kernels."""

import math
from dataclasses import replace

import numpy as np
import pyarrow as pa

from moocrec_spark.config import Config
from moocrec_spark.dataset.catalogue import Catalogue
from moocrec_spark.dataset.counts import Counter, CountsAsOf
from moocrec_spark.dataset.histories import Histories
from moocrec_spark.dataset.log import Counts, Log, Ratings, Summary
from moocrec_spark.io.tables import DAY, Course
from moocrec_spark.models.contract import Context
from moocrec_spark.models.profiles.clusters import ProfileModel
from moocrec_spark.models.profiles.components import Components
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.profiles.preferences import Features, shares
from moocrec_spark.models.registry import RECOMMENDERS
from moocrec_spark.recommend.chooser import Chooser
from moocrec_spark.recommend.claims import claim_counts
from moocrec_spark.recommend.lister import Lister
from moocrec_spark.recommend.reasons import Explainer

TEXTS, TIME = pa.list_(pa.string()), pa.float64()
PEOPLE = {
    "job": TEXTS,
    "company": pa.string(),
    "language": TEXTS,
    "categories": TEXTS,
    "numbers": pa.list_(pa.float64()),
    "excluded": TEXTS,
    "barred": pa.list_(pa.struct({"course_id": pa.string(), "start": TIME, "end": TIME, "met_at": TIME})),
}
NUMBERS = ("time", "rating", "first_rating", "rated_at", "completed_at", "dropped_at")
EVENT = pa.struct({"course_id": pa.string(), "completed": pa.bool_(), **dict.fromkeys(NUMBERS, TIME)})


def make_histories(histories, catalogue, **people):
    """An event is a course id, or (course id, day, rating, completed, dropped) with the later parts optional."""

    def event(position, given):
        given = (given,) if isinstance(given, str) else tuple(given)
        course, day, rating, completed, dropped = given + (None, position, None, True, False)[len(given) :]
        numbers = (day * DAY, rating, rating, day * DAY, day * DAY, day * DAY if dropped else math.inf)
        return {"course_id": course, "completed": completed, **dict(zip(NUMBERS, numbers, strict=True))}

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
    return Log(None, catalogue, summary, Counts.of(sample), sample, 1.0, visibility or {}, listed=bool(courses))


def make_profiles(log, centres=None):
    """Profiles with no components. `centres` are over the capabilities; by default there is one cluster."""
    features = Features.choose(log.catalogue, shares(log.sample, Memory(log.summary, True)), seed=0)
    inputs = len(features.pca_input_names)
    components = Components(np.zeros(inputs), np.zeros(inputs), np.zeros((inputs, 0)), np.zeros(0), [], None)
    centres = np.zeros((1, len(features.capability_names))) if centres is None else np.array(centres, float)
    return ProfileModel(features, components, np.ones(2), centres, [])


def count_here(counts, first_night, learners):
    """The sums of `count_log` for one block of learners."""
    counter = Counter(frozenset(counts), first_night, learners.catalogue_size)
    groups = ((address, iter([part])) for address, part in counter.split([learners]))
    return counter.finish([shard for _, shard in counter.merge(groups)])


def make_context(log, config=None, parts=(), **learned):
    """With the counts that these parts and the reasons read."""
    context, (night, present) = Context(log, config or Config(), learned), (log.summary.night, log.summary.present)
    counts = claim_counts(context).union(*(part.counts_for(context) for part in parts))
    return replace(context, log=replace(log, counted=CountsAsOf(count_here(counts, night, log.sample), night, present)))


def lists_of(context, scorer, rows=None):
    """Each learner's rows of recommendations, as dictionaries. `scorer` may be a recommender's name."""
    log, config = context.log, context.config
    scorer = RECOMMENDERS[scorer].bind(context) if isinstance(scorer, str) else scorer
    lister = Lister.build(log, config, scorer, Chooser.build(log, config), Explainer.build(context))
    rows = range(len(log.sample)) if rows is None else rows
    found = lister.lists(log.sample.take(np.array(rows)))[0].to_pylist()
    return [[each for each in found if each["learner_id"] == f"learner-{row}"] for row in rows]
