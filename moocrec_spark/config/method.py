"""Settings that say how the models work."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from moocrec_spark.config.base import Section


class Sample(Section):
    """The bounded sample of learners that supplies neighbours, and what training holds out."""

    learners: PositiveInt = 200_000
    """At most about this many learners, chosen by hash. It bounds the memory of the driver and of every task."""
    enrolments: PositiveInt = 3_000_000
    """At most about this many enrolments."""
    per_rank: PositiveInt = 10_000_000
    """The network trains on at most about this many enrolments for each Horovod rank, which take 170 bytes each."""
    nightly_per_rank: PositiveInt = 500_000
    """A lower such limit for a horizon in days, where the counts decide far more than the network does."""
    find_bulk: bool = True
    """Look in the sample for bulk enrolments, and treat them as assigned."""
    held_out: NonNegativeInt = 12_000
    """At most about this many learners have their last course held out, for the blend, the gate and validation loss."""
    replayed: PositiveInt = 20_000
    """With a horizon in days, at most about this many lists are replayed for the blend and the gate."""
    held_out_share: float = Field(default=0.7, gt=0, le=1)
    """At most this share of learners have their last course held out."""


class Profiles(Section):
    """Learners' profiles and their clusters."""

    forgetting: bool = True
    """Weigh courses by the forgetting curve (Cluster-CF Eq 1)."""
    variance: float = Field(default=0.86, gt=0, le=1)
    """The share of variance that the principal components keep."""
    clusters: NonNegativeInt = Field(default=0, le=256)
    """The number of clusters; 0 chooses it by the elbow."""
    max_clusters: int = Field(default=10, ge=2, le=256)
    """The largest number that the elbow tries."""
    learners: PositiveInt = 10_000
    """PCA and KMeans are fitted on at most this many learners."""


class Neighbours(Section):
    """Cluster-CF: collaborative filtering over each learner's nearest neighbours."""

    count: PositiveInt = 100
    """How many neighbours each learner has."""
    clusters_searched: PositiveInt = 3
    """Search the learner's own cluster and the next nearest, this many in all."""
    per_course: NonNegativeInt = 1500
    """How many of a course's learners in each cluster are compared; 0 compares them all."""
    similarity: Literal["whole", "shared"] = "whole"
    """Take cosines over `whole` histories, or only over what both learners have (`shared`, Cluster-CF Eq 5 to 7)."""
    rating_weight: NonNegativeFloat = 1.0
    """The weight of similarity in courses and ratings: alpha in Cluster-CF Eq 8."""
    attribute_weight: NonNegativeFloat = 0.0
    """The weight of similarity in course attributes: beta in Cluster-CF Eq 8."""
    capability_weight: NonNegativeFloat = 0.0
    """The weight of similarity in capabilities: lambda in Cluster-CF Eq 8."""
    recency: NonNegativeFloat = 0.7
    """How strongly the search favours a learner's latest courses.

    One that is n steps back is weighted by (n + 1) to the power of minus this. Above 0, the forgetting curve is not
    applied to the neighbours' courses.
    """
    threshold: float = Field(default=0.0, ge=0, lt=1)
    """A neighbour's similarity must be above this."""
    must_offer_new: bool = True
    """Skip learners who have taken nothing that this one has not."""
    rank_by: Literal["votes", "rating"] = "votes"
    """Rank by the neighbours' summed similarity, or, given ratings, by the predicted rating (Cluster-CF Eq 9)."""
    vote_power: PositiveFloat = 2.0
    """A vote is the similarity to this power."""
    rating_baseline: Literal["bias", "mean"] = "bias"
    """What a predicted rating starts from.

    Either the learner + course `bias`, with recent ratings weighted up, or the learner's `mean`, as in Cluster-CF Eq 9.
    """
    rating_shrinkage: NonNegativeFloat = 30.0
    """Added to the denominator of Cluster-CF Eq 9, so that a few neighbours move a rating only a little."""

    @property
    def weights(self) -> tuple[float, float, float]:
        return self.rating_weight, self.attribute_weight, self.capability_weight

    @model_validator(mode="after")
    def _some_weight(self) -> Self:
        if not any(self.weights):
            raise ValueError("one of rating_weight, attribute_weight and capability_weight must be above 0")
        return self


class Network(Section):
    """SODNN: the neural network that predicts the next course from the sequence so far."""

    per_cluster: Literal["head", "network", "nothing"] = "head"
    """What each cluster has to itself: a small `head` on a shared network, a whole `network`, or `nothing`."""
    course_clusters: NonNegativeInt = Field(default=0, le=256)
    """Cluster the learner-course matrix into this many clusters; 0 uses the profile clusters."""
    pools: list[Literal["mean", "sequential", "last", "previous", "sitting"]] = Field(
        default=["mean", "sequential", "last", "previous", "sitting"], min_length=1
    )
    """The poolings that turn a history's embeddings into vectors.

    `sequential` is SODNN Eq 5 and 6, and `sitting` is a mean of the courses taken within three hours of the last.
    """
    window: PositiveInt = 50
    """How many of the latest courses the network sees."""
    width: PositiveInt = 64
    """The size of a course's embedding."""
    field_width: PositiveInt = 16
    """The size of the job and company embeddings."""
    hidden: list[PositiveInt] = Field(default=[128], min_length=1)
    """The sizes of the ReLU layers."""
    normalise: bool = True
    """Scale each pooled vector to the same length."""
    tied: bool = True
    """Add a linear path beside the ReLU layers, and share the embeddings with the output layer."""
    content: bool = True
    """A course's embedding includes those of its traits and title words."""
    context: bool = True
    """The history's length and time gaps are inputs."""
    mask_taken: bool = True
    """Leave courses already taken out of the softmax."""
    lookahead: PositiveInt = 5
    """An example's labels are this many of the next courses."""
    lookahead_decay: float = Field(default=0.4, gt=0, le=1)
    """Each later label's weight, as a fraction of the one before."""
    recent_days: NonNegativeFloat = 120
    """Recent examples count up to five times as much as old ones, with this half-life; 0 counts all alike."""
    dropout: float = Field(default=0.4, ge=0, lt=1)
    """The share of inputs dropped in training. It is scaled down for fewer than 8 epochs."""
    epochs: NonNegativeInt = 0
    """Passes over the examples; 0 chooses from their number."""
    batch: NonNegativeInt = 0
    """Examples in a step, over all ranks; 0 chooses from their number."""
    learning_rate: PositiveFloat = 0.01
    """AdamW's highest rate."""
    one_cycle: bool = True
    """Warm the learning rate up and then lower it to zero, rather than keep it constant."""
    weight_decay: NonNegativeFloat = 0.45
    """AdamW's weight decay at 50,000 examples. It is scaled up for fewer and down for more."""
    bpr_epochs: NonNegativeInt = 0
    """Passes of BPR pretraining for the course embeddings."""
    negatives: NonNegativeInt = 1024
    """On a catalogue of over three times this size, a step's softmax samples this many courses; 0 never samples."""
    checkpoint_seconds: NonNegativeFloat = 300
    """Seconds between checkpoints on the driver, from which training resumes if an executor is lost."""


class Blend(Section):
    """The learned ranker over all the signals."""

    candidates: PositiveInt = 50
    """How many courses are ranked for each learner; at least twice the list's length. A horizon in days ranks about
    10% more."""
    hidden: PositiveInt = 32
    """The size of the ranker's hidden layer."""
    trend_days: PositiveFloat = 30
    """For the horizon `next`: the half-life of an enrolment in what is trending."""
