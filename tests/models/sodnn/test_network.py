from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from moocrec_spark.config import Config, load_config
from moocrec_spark.dataset.log import Ratings
from moocrec_spark.dataset.nights import RecentNights
from moocrec_spark.io.tables import Course
from moocrec_spark.models.scores import Cause
from moocrec_spark.models.sodnn import loop
from moocrec_spark.models.sodnn.examples import Examples, Softmax, courses_read, narrowed
from moocrec_spark.models.sodnn.forward import Forward
from moocrec_spark.models.sodnn.inputs import Prefixes
from moocrec_spark.models.sodnn.loop import Loop, Progress
from moocrec_spark.models.sodnn.model import bind_network
from moocrec_spark.models.sodnn.network import TENSORFLOW, SparseMatrix
from moocrec_spark.models.sodnn.optimizer import AdamW, RowAdamW
from moocrec_spark.models.sodnn.scorer import AmongCandidates, _softmax
from tests.networks import make_task, train_here
from tests.support import make_context, make_log, make_profiles

PAPER = load_config("paper", overrides=["network.course_clusters=0"])
PATHS = [list("abc"), list("bad"), list("efg")] * 20


def network(config=None, **changes):
    return (config or Config()).changed({"network": changes})


def whole_batch(log, config, held_out=0, centres=None):
    task = make_task(log, config, centres=centres)
    examples = Examples(task.encoder, task.softmaxes, log.sample, log.sample.lengths[None] - held_out)
    examples.hashes = np.arange(len(examples.hashes))  # so that twins stay apart, and in order
    return examples.batch(np.flatnonzero(examples.stage == 0), 0, (0,))


def dense(cells, values, shape):
    matrix = np.zeros(shape)
    matrix[tuple(cells.T)] = values
    return matrix


def test_every_prefix_is_an_example_with_the_papers_embeddings():
    batch = whole_batch(make_log([list("abcd")]), PAPER)
    assert batch.labels.tolist() == [[0, 0], [1, 1], [2, 2], [3, 3]]
    pools = dense(batch.inputs.course_cells, batch.inputs.course_weights, (8, 4)).reshape(4, 2, 4)
    assert not pools[0].any()
    assert pools[3, 0] == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0])
    assert pools[3, 1] == pytest.approx([1 / (3 - order + 1) / 3 for order in (1, 2, 3)] + [0])


def test_the_window_slides_and_labels_stop_at_the_held_out_course():
    batch = whole_batch(make_log([list("abcde")]), network(window=2, pools=["mean"], lookahead_decay=0.5), held_out=1)
    assert dense(batch.inputs.course_cells, batch.inputs.course_weights, (4, 5))[3].tolist() == [0, 0.5, 0.5, 0, 0]
    assert dense(batch.labels, batch.label_shares, (4, 5))[2] == pytest.approx([0, 0, 2 / 3, 1 / 3, 0])
    assert dense(batch.taken, 1, (4, 5))[3].tolist() == [1, 1, 1, 0, 0]


def test_an_examples_cluster_comes_from_its_prefix():
    courses = [Course(id_, traits={"subject": ["art" if id_ < "x" else "law"]}) for id_ in "abcxyz"]
    batch = whole_batch(make_log([list("axyz")], courses), Config(), centres=np.eye(2))
    assert batch.inputs.cluster[[0, 1, 3]].tolist() == [2, 0, 1]


def test_fields_are_embedded_one_hot_or_standardised():
    people = {
        "job": [["a", "b"]] * 5 + [["rare"]],
        "categories": [["x"]] * 5 + [[None]],
        "numbers": [[1.0]] * 3 + [[3.0]] * 3,
    }
    log = make_log([["c"]] * 6, company=["firm"] * 6, **people)
    fields = make_task(
        log, Config().changed({"input": {"learner_categories": ["k"], "learner_numbers": ["n"]}})
    ).encoder.fields
    assert fields.embedded(log.sample).toarray()[[0, 5]].tolist() == [[0, 0.5, 0.5, 0, 1], [1, 0, 0, 0, 1]]
    assert fields.plain(log.sample)[[0, 5]].tolist() == [[0, 1, -1], [1, 0, 1]]


@pytest.mark.parametrize("on_gpu", [False, True])
def test_the_written_out_gradient_equals_tensorflows(on_gpu):
    log = make_log(PATHS, [Course(id_, f"Course {id_ > 'c'}") for id_ in "abcdefg"])
    task = make_task(log, Config())
    trainer, batch = Loop(task, log.sample, 0, list).trainer, whole_batch(log, Config())
    trainer.on_gpu = on_gpu
    found, found_loss = trainer.gradients(tf.nest.map_structure(tf.constant, [batch]), None)
    plain = TENSORFLOW._replace(
        weighted_sums=lambda cells, weights, rows, table: (
            tf.scatter_nd(cells, weights, [int(rows), table.shape[0]]) @ table
        ),
        summed_terms=lambda _, table: tf.matmul(task.encoder.content.toarray(), table),
    )
    forward = replace(trainer.network.forward, ops=plain)
    shape = (len(batch.inputs.cluster), 7)
    with tf.GradientTape() as tape:
        vectors = forward.vectors(batch.courses)
        logits = forward.queries(batch.inputs, vectors) @ tf.transpose(vectors.outputs)
        chances = tf.nn.log_softmax(logits + dense(batch.taken, -1e9, shape))
        loss = -tf.reduce_sum(chances * dense(batch.labels, batch.label_shares, shape) * batch.weights[:, None])
    assert float(found_loss) == pytest.approx(float(loss), rel=1e-5)
    for ours, theirs in zip(found, tape.gradient(loss, trainer.weights), strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(ours), tf.convert_to_tensor(theirs), atol=1e-3)


@pytest.mark.parametrize(("rows", "columns"), [(0, 0), (0, 3), (2, 0), (2, 3)])
def test_a_sparse_matrix_may_be_empty(rows, columns):
    matrix = SparseMatrix(np.zeros((0, 2), np.int64), np.zeros(0, np.float32), rows, columns)
    np.testing.assert_array_equal(matrix.times(tf.ones([columns, 4])), np.zeros((rows, 4)))
    np.testing.assert_array_equal(matrix.times(tf.ones([rows, 4]), transposed=True), np.zeros((columns, 4)))


def test_merging_twins_and_halving_a_step_change_neither_the_loss_nor_its_gradient():
    log = make_log([list("abc"), list("abd"), list("bac"), list("a")] * 10, job=[["nurse"]] * 20 + [["cook"]] * 20)
    trained = Loop(make_task(log, Config()), log.sample, 0, list)
    trainer, merged = trained.trainer, trained.examples.batches(np.arange(100), 2, 0, (0,))
    apart = [whole_batch(log, Config())]
    sizes = [len(batch.weights) for batch in merged]
    assert min(sizes) > 0 and (sum(sizes), len(apart[0].weights)) == (10, 100)
    found, expected = (trainer.gradients(tf.nest.map_structure(tf.constant, each), None) for each in (merged, apart))
    for ours, theirs in zip([*found[0], found[1]], [*expected[0], expected[1]], strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(ours), tf.convert_to_tensor(theirs), rtol=1e-4, atol=1e-4)


@given(st.integers(0, 999))
def test_prefixes_share_a_hash_only_if_they_share_their_inputs(seed):
    random = np.random.default_rng(seed)
    people = {"job": random.choice(["a", "b"], (200, 1)).tolist(), "numbers": random.choice(2, (200, 1)).tolist()}
    log = make_log([random.permutation(list("abc")).tolist() for _ in range(200)], **people)
    log = replace(log, summary=replace(log.summary, clock="timestamp", ratings=Ratings(1, 2, 1.5)))
    time, rating = np.cumsum(random.choice([60.0, 9e4], 600)), random.choice([1.0, np.nan], 600)
    learners = replace(log.sample, time=time, rating=rating, completed=random.random(600) < 0.8)
    prefixes = Prefixes(make_task(log, Config().changed({"input": {"learner_numbers": ["n"]}})).encoder, learners)
    inputs = prefixes.encode(learners.row, learners.position, np.zeros(600))
    courses = dense(inputs.course_cells, inputs.course_weights, (3000, 3)).reshape(600, -1)
    fields = dense(inputs.field_cells, inputs.field_weights, (1200, 4)).reshape(600, -1)
    _, firsts, twin = np.unique(hashes := prefixes.hashes(), return_index=True, return_inverse=True)
    rows = np.hstack([courses, fields, inputs.plain])
    assert len(firsts) < 300 and (rows == rows[firsts[twin]]).all()
    assert (np.diff(inputs.course_cells[:, 0]) >= 0).all() and (np.diff(inputs.field_cells[:, 0]) >= 0).all()
    assert (Prefixes(prefixes.encoder, learners.take(np.arange(150, 200))).hashes() == hashes[450:]).all()


@pytest.mark.parametrize("config", [Config(), PAPER])
def test_scoring_in_numpy_gives_the_logits_of_training(config):
    log = make_log(PATHS, [Course(id_, f"Course {id_ > 'c'}") for id_ in "abcdefg"], job=[["nurse"]] * 60)
    trained = Loop(make_task(log, network(config, epochs=2)), log.sample, 0, list)
    trained.run(Progress())
    batch, logits = whole_batch(log, config), []
    for forward in (trained.network.forward, Forward(config.network, trained.network.export_weights())):
        vectors = forward.vectors(batch.courses)
        logits.append(np.asarray(forward.queries(batch.inputs, vectors)) @ np.asarray(vectors.outputs).T)
    assert logits[1].dtype == np.float32 and logits[0].std(axis=0).min() > 0
    np.testing.assert_allclose(*logits, atol=1e-5)


def test_a_step_over_the_courses_that_it_reads_has_the_gradient_of_one_over_all():
    log = make_log([list("gce"), list("ceb")], [Course(id_, f"Course {id_ > 'c'}") for id_ in "abcdefghijklmnop"])
    task = make_task(log, network(negatives=1))
    trained = Loop(task, log.sample, 0, list)
    trainer, wide = trained.trainer, trained.examples.batches(np.arange(6), 2, 0, (0,))
    narrow = narrowed(wide, courses_read(wide), task.encoder.content)
    assert 4 <= len(narrow[0].courses.numbers) < 10
    found, expected = (trainer.gradients(tf.nest.map_structure(tf.constant, each), None)[0] for each in (narrow, wide))
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(tf.convert_to_tensor(ours), tf.convert_to_tensor(theirs), atol=1e-5)


def test_a_row_moves_only_when_read_and_then_catches_up_on_its_decay():
    table, whole = tf.Variable(tf.ones([3, 2])), tf.Variable(tf.ones([1, 2]))
    by_row, plain = RowAdamW(table, 2.0, 0.8), AdamW(whole, 2.0, 0.8)
    for step, rows in enumerate(([0], [0], [0, 1]), start=1):
        gradient = tf.constant([[0.5, -step], [0.0, 0.0]])[: len(rows)]
        by_row.apply(gradient, tf.constant(rows), tf.constant(0.1), tf.constant(float(step)))
        plain.apply(gradient[:1], tf.constant(0.1), tf.constant(float(step)))
    np.testing.assert_allclose(table, [whole[0], [np.exp(-0.6)] * 2, [1, 1]], rtol=1e-5)
    assert float(whole[0, 0]) == pytest.approx(
        ((np.exp(-0.2) - 0.1) * np.exp(-0.2) - 0.1) * np.exp(-0.2) - 0.1, rel=1e-4
    )


@given(st.integers(0, 999), st.sampled_from([-300, 0, 300]))
def test_scorings_softmax_equals_scipys_over_what_is_allowed(seed, level):
    random = np.random.default_rng(seed)
    logits, allowed = random.normal(level, 30, (4, 70)).astype(np.float32), random.random((4, 70)) < 0.7
    allowed[0] = False
    expected = special.softmax(np.where(allowed, logits, -1e30), axis=1)
    _softmax(logits, allowed)
    np.testing.assert_allclose(logits, expected, rtol=1e-4, atol=1e-20)


def test_a_sampled_softmax_is_small_and_knows_each_courses_chance():
    softmax, labels = Softmax(np.full(5000, 1 / 5000), negatives=100), np.array([3, 4999])
    columns, log_chance = softmax.columns(labels, (0,))
    assert {3, 4999} <= set(columns) and 70 < len(columns) < 135
    assert np.exp(log_chance) == pytest.approx(102 / 5000, rel=0.01)


@pytest.mark.parametrize(
    "config", [network(epochs=30), network(epochs=30, negatives=2), network(PAPER, epochs=60, batch=16, bpr_epochs=5)]
)
def test_it_learns_that_order_matters(config):
    log = make_log(PATHS)
    model = train_here(log, config)
    asked = log.sample.take(np.arange(3)).first(2)
    scores = bind_network(make_context(log, config, sodnn=model, profiles=make_profiles(log))).score(
        asked, asked.matrix().toarray() == 0
    )
    assert scores.values.argmax(axis=1).tolist() == [2, 3, 6]
    some = np.array([[2, 3, 6, -1]] * 3, np.int32)
    expected = scores.at(some) * (some >= 0)
    among = AmongCandidates(scores.model).score(asked, None).at(some)
    np.testing.assert_allclose(among, expected / expected.sum(axis=1, keepdims=True), atol=1e-5)
    causes = scores.causes(np.array([[2], [3], [6]], np.int32))
    assert causes.kind[2, 0] == Cause.HISTORY and causes.course[2, 0] in (4, 5)
    for phase in {loss.phase for loss in model.losses}:
        losses = [loss.training for loss in model.losses if (loss.phase, loss.network) == (phase, 0)]
        assert losses[-1] < losses[0]


def test_a_learners_causes_do_not_depend_on_who_else_is_explained():
    config, log = network(epochs=5), make_log(PATHS, job=[[f"job {i % 2}"] for i in range(len(PATHS))])
    scorer = bind_network(make_context(log, config, sodnn=train_here(log, config), profiles=make_profiles(log)))
    learners, picks = log.sample.take(np.arange(6)).first(np.array([2, 0, 1, 3, 2, 1])), np.tile(np.arange(7), (6, 1))

    def causes(learners, picks):
        return np.array(scorer.score(learners, learners.matrix().toarray() == 0).causes(picks))

    alone = np.hstack([causes(learners.take(np.array([row])), picks[[row]]) for row in range(6)])
    asked = np.array([False, True, True, True, False, True])
    assert {Cause.HISTORY, Cause.JOB} <= set(alone[0, asked].ravel())
    assert (causes(learners, np.where(asked[:, None], picks, -1))[:, asked] == alone[:, asked]).all()


def test_going_on_from_checkpoints_changes_nothing(monkeypatch):
    monkeypatch.setattr(loop, "STEPS_BETWEEN_CLOCK_CHECKS", 9)
    log = make_log(PATHS)
    whole = Loop(make_task(log, network(epochs=4), 0.5), log.sample, 0, list).run(Progress())
    progress, rounds = Progress(), 0
    while not progress.finished:
        task = make_task(log, network(epochs=4, checkpoint_seconds=0), 0.5)
        progress, rounds = Loop(task, log.sample, 0, list).run(progress), rounds + 1
    assert rounds > 1 and progress.losses == whole.losses
    assert all(loss.validation for loss in whole.losses if loss.phase == "main")
    np.testing.assert_equal(progress.weights, whole.weights)


def test_weights_before_the_finish_never_saw_the_held_out_courses():
    log, changed = make_log([list("abc")] * 30 + [list("d")]), make_log([list("abd")] * 30 + [list("c")])
    changed = changed.sample.take(np.arange(30))
    task = make_task(log, network(epochs=2), share=1.0)
    first, second = (Loop(task, shard, 0, list).run(Progress()) for shard in (log.sample.take(np.arange(30)), changed))
    np.testing.assert_equal(first.weights_after(0), second.weights_after(0))
    assert not np.allclose(first.weights_after(1)[0]["course_bias"], second.weights_after(1)[0]["course_bias"])


def test_each_stages_weights_never_saw_a_later_night():
    log, other = (make_log([list(path)] * 30, [Course(id_) for id_ in "abcd"]) for path in ("abcd", "abdc"))
    task = make_task(log, network(epochs=2), holdout=RecentNights((), stage_nights=(1, 2, 3)))
    first, second = (Loop(task, each.sample, 0, list).run(Progress()) for each in (log, other))
    np.testing.assert_equal(first.weights_after(1), second.weights_after(1))
    for later, earlier in (
        (first.weights_after(1), first.weights_after(0)),
        (first.weights_after(2), second.weights_after(2)),
    ):
        assert not np.allclose(later[0]["course_bias"], earlier[0]["course_bias"])
