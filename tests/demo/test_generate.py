import pandas as pd
import pytest

from moocrec_spark.demo.generate import JOBS, generate


@pytest.fixture(scope="module")
def demo():
    return generate()


@pytest.fixture(scope="module")
def log(demo):
    return demo.interactions.merge(demo.courses, on="course_id").merge(demo.learners, on="learner_id")


def test_the_seed_decides_the_data(demo):
    pd.testing.assert_frame_equal(generate().interactions, demo.interactions)
    assert not generate(seed=1).interactions.equals(demo.interactions)


def test_the_tables_agree(demo, log):
    assert (demo.learners.learner_id.nunique(), demo.courses.course_id.nunique()) == (2000, 120)
    assert len(log) == len(demo.interactions)
    assert not log.duplicated(["learner_id", "course_id"]).any()
    assert not log.duplicated(["learner_id", "timestamp"]).any()
    assert 40 < 2000 - log.learner_id.nunique() < 200
    assert log.course_id.nunique() == 117
    assert 700 < (log.timestamp.max() - log.timestamp.min()).days <= 730


def test_the_catalogue_is_believable(demo):
    courses = demo.courses.set_index("title")
    assert courses.prerequisites["Advanced Python"] == courses.course_id["Intermediate Python"]
    assert courses.loc["Python Basics", ["subject", "level"]].tolist() == ["Programming", "beginner"]
    assert (~courses.active).sum() == 3
    assert courses[["hours", "videos", "quizzes", "difficulty"]].corr().min().min() > 0.5


def test_prerequisites_come_first(log):
    needs = log.dropna(subset="prerequisites")
    met = needs.merge(log, left_on=["learner_id", "prerequisites"], right_on=["learner_id", "course_id"])
    assert len(met) == len(needs) > 100
    assert (met.timestamp_y < met.timestamp_x).all()


def test_order_and_job_predict_the_next_course(log):
    following = log.groupby("learner_id").title.shift(-1)[log.title == "Intermediate Python"].dropna()
    assert (following == "Advanced Python").mean() > 0.4
    favourites = log.groupby("job").subject.agg(lambda subjects: subjects.mode()[0])
    assert {job: favourites[job] for job in JOBS} == {job: subjects[0] for job, subjects in JOBS.items()}
    assert 0.05 < log.job.str.contains("|", regex=False).mean() < 0.25


def test_ratings_have_blanks_and_learner_and_course_effects(log):
    rated = log.dropna(subset="rating").astype({"rating": float})
    assert set(rated.rating) == {1, 2, 3, 4, 5}
    assert 0.4 < len(rated) / len(log) < 0.8
    for key in ["learner_id", "course_id"]:
        assert rated.rating.corr(rated.groupby(key).rating.shift()) > 0.15


def test_large_data_is_skewed_and_varied():
    large = generate(learners=30_000, courses=10_000)
    lengths = large.interactions.learner_id.value_counts()
    popularity = large.interactions.course_id.value_counts()
    assert 4 < lengths.mean() < 6
    assert (lengths <= 3).mean() > 0.45
    assert lengths.max() > 1000
    assert popularity.max() > 100 * popularity.median()
    histories = large.interactions.groupby("learner_id").course_id.sum()[lengths >= 5]
    assert histories.duplicated().mean() < 0.1
    assert large.courses.title.is_unique


@pytest.mark.parametrize(("learners", "courses"), [(1, 1), (5, 3), (50, 17)])
def test_any_size_works(learners, courses):
    small = generate(learners, courses)
    assert (len(small.learners), len(small.courses)) == (learners, courses)
    assert small.interactions.course_id.isin(small.courses.course_id).all()
