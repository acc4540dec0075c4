import pandas as pd
import pytest

from moocrec_spark.demo.generate import generate
from moocrec_spark.demo.people import JOBS

DAY = pd.Timedelta(days=1)
PAIR = ["learner_id", "course_id"]


@pytest.fixture(scope="module")
def demo():
    return generate()


@pytest.fixture(scope="module")
def whole_log(demo):
    log = demo.interactions.merge(demo.courses, on="course_id").merge(demo.learners, on="learner_id")
    return log.assign(day=log.timestamp.dt.floor("D"))


@pytest.fixture(scope="module")
def log(whole_log):
    """The enrolments that learners chose themselves."""
    return whole_log[whole_log.subject != "Compliance"]


def test_the_seed_decides_the_data(demo):
    pd.testing.assert_frame_equal(generate().interactions, demo.interactions)
    assert not generate(seed=1).interactions.equals(demo.interactions)


def test_the_tables_agree(demo, whole_log):
    log = whole_log
    assert (demo.learners.learner_id.nunique(), demo.courses.course_id.nunique()) == (2000, 120)
    assert len(log) == len(demo.interactions)
    assert not log.duplicated(PAIR).any()
    assert not log.duplicated(["learner_id", "timestamp"]).any()
    assert 40 < 2000 - log.learner_id.nunique() < 200
    assert 116 <= log.course_id.nunique() <= 119
    assert demo.interactions.timestamp.is_monotonic_increasing
    assert [str(day.date()) for day in (log.day.min(), log.day.max())] == ["2024-09-01", "2025-04-30"]


def test_the_catalogue_is_believable(demo):
    courses = demo.courses.set_index("title")
    assert courses.prerequisites["Advanced Python"] == courses.course_id["Intermediate Python"]
    assert courses.loc["Python Basics", ["subject", "level"]].tolist() == ["Programming", "beginner"]
    assert (~courses.active).sum() == 3
    assert courses[["hours", "videos", "quizzes", "difficulty"]].corr().min().min() > 0.5


def test_prerequisites_come_first(log):
    needs = log.dropna(subset="prerequisites")
    met = needs.merge(log, left_on=["learner_id", "prerequisites"], right_on=PAIR)
    assert len(met) == len(needs) > 100
    assert (met.timestamp_y < met.timestamp_x).all()


def test_order_and_job_predict_the_next_course(log):
    following = log.groupby("learner_id").title.shift(-1)[log.title == "Intermediate Python"].dropna()
    assert (following == "Advanced Python").mean() > 0.4
    favourites = log.groupby("job").subject.agg(lambda subjects: subjects.mode()[0])
    assert {job: favourites[job] for job in JOBS} == {job: subjects[0] for job, subjects in JOBS.items()}
    assert 0.05 < log.job.str.contains("|", regex=False).mean() < 0.25


def test_learners_come_for_sittings_and_then_stay_away(log):
    gaps = log.groupby("learner_id").timestamp.diff().dropna()
    in_sitting = log.groupby("learner_id").day.diff().dropna() < DAY
    assert 0.5 < (gaps < pd.Timedelta(minutes=30)).mean() < 0.7
    assert gaps[in_sitting].median() < pd.Timedelta(minutes=10)
    assert 4 * DAY < gaps[~in_sitting].median() < 14 * DAY


def test_visits_are_steady_to_the_end_and_a_third_are_by_new_learners(log):
    visits = log.drop_duplicates(["learner_id", "day"])
    days_left = (log.day.max() - visits.day).dt.days
    assert (days_left < 30).sum() >= 600
    assert 0.75 < (days_left < 7).sum() / (days_left.between(7, 62).sum() / 8) < 1.3
    assert 0.27 < (~visits.learner_id.duplicated())[days_left < 30].mean() < 0.42


def test_launches_bring_a_burst_that_fades(log):
    first_day = log.groupby("course_id").day.transform("min")
    launched = (first_day - log.day.min() > 30 * DAY) & (log.day.max() - first_day > 42 * DAY)
    age = (log.day - first_day).dt.days[launched & log.title.str.endswith("Basics")]
    assert (age < 7).sum() > 3 * age.between(35, 41).sum() > 0
    recent = log.course_id[log.day.max() - first_day < 14 * DAY].value_counts()
    assert 2 <= len(recent) <= 3
    assert recent.max() < 20


def test_campaigns_lift_old_courses_without_looking_like_bulk_enrolments(log):
    old = log[log.groupby("course_id").day.transform("min") - log.day.min() < 20 * DAY]
    weekly = pd.crosstab(old.day, old.course_id).rolling(7).sum()
    assert (weekly.max() > 10 + 4 * weekly.median()).sum() >= 8
    assert log.groupby(["course_id", "day"]).size().max() <= 0.03 * 2000
    assert log.groupby(["course_id", log.timestamp.dt.floor("min")]).size().max() < 10


def test_ratings_have_blanks_and_learner_and_course_effects(log):
    rated = log.dropna(subset="rating").astype({"rating": float})
    assert set(rated.rating) == {1, 2, 3, 4, 5}
    assert 0.4 < len(rated) / len(log) < 0.8
    for key in ["learner_id", "course_id"]:
        assert rated.rating.corr(rated.groupby(key).rating.shift()) > 0.15


def test_one_course_is_assigned_and_one_is_a_bulk_enrolment_with_no_flag(whole_log):
    assigned = whole_log[whole_log.assigned]
    assert (assigned.title.unique().tolist(), assigned.company.nunique()) == (["Data Protection at Work"], 2)
    at_once = whole_log[~whole_log.assigned].groupby(["title", "timestamp"]).size()
    assert at_once[at_once > 2].index.get_level_values("title").tolist() == ["Fire Safety at Work"]
    assert at_once.max() > 0.05 * 2000


def test_some_drop_out_and_one_popular_course_is_disliked(log):
    assert 0.05 < log.dropped.mean() < 0.15
    assert not (log.dropped & log.completed).any()
    assert log.rating[log.dropped].mean() < log.rating.mean() - 0.5
    assert log.merge(log[log.dropped], left_on=["learner_id", "prerequisites"], right_on=PAIR).empty
    ratings = log.rating[log.title == "Project Management Basics"].dropna()
    assert len(ratings) > 50 and ratings.mean() < 2


def test_courses_are_taken_only_between_their_dates(demo, whole_log):
    day, courses = whole_log.day.dt.tz_localize(None), demo.courses
    assert not ((day < pd.to_datetime(whole_log.opens)) | (day >= pd.to_datetime(whole_log.closes))).any()
    age = day.max() - pd.to_datetime(courses.opens)
    assert (age.between(0 * DAY, 13 * DAY).sum(), (age < 0 * DAY).sum()) == (3, 1)
    assert (pd.to_datetime(courses.closes) < day.max()).sum() == 4


def test_one_course_has_two_runs_and_one_title_has_two_ids(demo, log):
    courses = demo.courses.set_index("course_id")
    ((second, first),) = courses.rerun_of.dropna().items()
    assert courses.closes[first] == courses.opens[second]
    copies = courses.index[courses.title.duplicated(keep=False)]
    assert courses.title[copies].tolist() == ["Excel Basics"] * 2
    assert log.course_id.value_counts()[[first, second, *copies]].min() > 20


def test_large_data_is_skewed_and_varied():
    large = generate(learners=30_000, courses=10_000)
    lengths = large.interactions.learner_id.value_counts()
    popularity = large.interactions.course_id.value_counts()
    assert 4 < lengths.mean() < 6
    assert (lengths <= 3).mean() > 0.4
    assert lengths.max() > 1000
    assert popularity.max() > 100 * popularity.median()
    histories = large.interactions.groupby("learner_id").course_id.sum()[lengths >= 5]
    assert histories.duplicated().mean() < 0.1
    assert large.courses.title.duplicated().sum() == 1


@pytest.mark.parametrize(("learners", "courses"), [(1, 1), (5, 3), (50, 17), (2, 40)])
def test_any_size_works(learners, courses):
    for seed in range(20):
        small = generate(learners, courses, seed)
        assert (len(small.learners), len(small.courses)) == (learners, courses)
        assert small.interactions.course_id.isin(small.courses.course_id).all()
