"""A trained network as plain arrays, and how it is trained and carried over to today's catalogue."""

import math
from dataclasses import dataclass, replace

import numpy as np

from moocrec_spark.config import Config
from moocrec_spark.core.arrays import indicator, padded, unit_rows
from moocrec_spark.dataset.catalogue import vocabulary
from moocrec_spark.dataset.holdout import Holdout
from moocrec_spark.dataset.log import Counts, Log
from moocrec_spark.models.contract import Context, Fit, Recommender, Training
from moocrec_spark.models.profiles.clusters import ProfileModel, course_clusters, fit_course_clusters
from moocrec_spark.models.profiles.memory import Memory
from moocrec_spark.models.sodnn.examples import Softmax
from moocrec_spark.models.sodnn.fields import Fields
from moocrec_spark.models.sodnn.inputs import Encoder, Prefixes
from moocrec_spark.models.sodnn.launch import launch
from moocrec_spark.models.sodnn.loop import Loss, Task, Weights
from moocrec_spark.models.sodnn.ranks import Rank, choose_workers
from moocrec_spark.models.sodnn.scorer import AmongCandidates, Networks, Sodnn

MAX_TERMS = 20_000
"""Only the commonest traits and title words get an embedding."""


@dataclass(frozen=True)
class NetworkModel:
    """What SODNN learned, and how its training went."""

    fields: Fields
    terms: list[str]
    """The traits and title words that have an embedding."""
    course_centres: np.ndarray | None
    """The centres of the learner-course matrix's clusters, when they replace the profile clusters."""
    weights: list[Weights]
    """One set for each network."""
    losses: list[Loss]
    ranks: list[Rank]
    learner_share: float = 1.0
    """The share of the learners that it trained on, which `sample.per_rank` and `sample.nightly_per_rank` bound."""

    def encoder(self, log: Log, profiles: ProfileModel, config: Config) -> Encoder:
        """What turns this log's histories into the network's inputs."""
        catalogue, centres = log.catalogue, self.course_centres
        clusters = profiles.clusters(catalogue) if centres is None else course_clusters(centres, len(catalogue))
        content = unit_rows(indicator(catalogue.content_terms, self.terms), 2)
        return Encoder(config.network, self.fields, clusters, Memory(log.summary, config.profiles.forgetting), content)

    def weights_for(self, courses: int) -> list[Weights]:
        """A course that appeared after training gets the average vectors, and differs by its traits and title."""
        return [
            {
                name: padded(array, courses, array.mean(axis=0)) if name.startswith("course_") else array
                for name, array in weights.items()
            }
            for weights in self.weights
        ]


def untrained(log: Log, config: Config) -> NetworkModel:
    """The vocabularies and clusters of a network, with no weights yet."""
    settings, centres = config.network, None
    if settings.course_clusters:
        centres = fit_course_clusters(log, settings.course_clusters, config.profiles.learners, config.seed)
    terms = vocabulary(log.catalogue.content_terms, min_count=2, limit=MAX_TERMS) if settings.content else []
    return NetworkModel(Fields.fit(log.sample, config.input, config.reasons.min_learners), terms, centres, [], [], [])


def training_task(
    model: NetworkModel, log: Log, whole: Log, profiles: ProfileModel, holdout: Holdout, config: Config
) -> Task:
    """What each rank needs to train, besides its learners. `log` is `whole` without what is held out."""
    softmaxes = []
    for visible in (*holdout.visible(whole.sample), whole.sample.lengths):
        counts = Counts.of(whole.sample.first(visible), whole.sampled_share).learners + 0.5
        softmaxes.append(Softmax(counts / counts.sum(), config.network.negatives))
    encoder = model.encoder(log, profiles, config)
    hashes = Prefixes(encoder, whole.sample).hashes()
    return Task(encoder, softmaxes, holdout, config.seed, len(np.unique(hashes)) / len(hashes))


def _fit(training: Training) -> Fit:
    log, config = training.log, training.config
    model, workers = untrained(log, config), choose_workers(log.histories.sparkSession.sparkContext, config.workers)
    task = training_task(model, log, training.whole, training.learned["profiles"], training.holdout, config)
    most = min(config.sample.per_rank, config.sample.nightly_per_rank if isinstance(config.horizon, int) else math.inf)
    share = min(1.0, workers * most / training.whole.summary.enrolments)
    progress, ranks = launch(log, task, workers, share)
    *earlier, final = (
        replace(model, weights=progress.weights_after(stage), losses=progress.losses, ranks=ranks, learner_share=share)
        for stage in range(len(task.softmaxes))
    )
    return Fit(final, earlier)


def bind_network(context: Context) -> Sodnn:
    """The trained network, carried over to the catalogue of the context's log."""
    model, log, config = context.learned["sodnn"], context.log, context.config

    def load() -> Networks:
        return Networks(model.encoder(log, context.learned["profiles"], config), model.weights_for(len(log.catalogue)))

    networks = context.keep(("networks", repr(SODNN.depends_on(config))), model, load)
    return Sodnn(replace(networks.encoder, memory=Memory(log.summary, config.profiles.forgetting)), networks)


def among_candidates(context: Context) -> AmongCandidates:
    """The network as a signal that proposes no candidates, which saves scoring the whole catalogue."""
    return AmongCandidates(bind_network(context))


SODNN = Recommender(
    bind_network,
    "a neural network over histories",
    fit=_fit,
    learned_type=NetworkModel,
    needs=("profiles",),
    depends_on=lambda config: (config.seed, config.profiles, config.network, config.reasons.min_learners),
    stage="network",
    tunes=lambda config: ("network",),
)
