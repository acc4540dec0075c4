"""Hypothesis strategies for small logs."""

from hypothesis import strategies as st

from moocrec_spark.io.tables import Course

IDS = [f"c{i}" for i in range(8)]


def subsets(values, most=2):
    return st.lists(st.sampled_from(values), unique=True, max_size=most)


@st.composite
def histories(draw, rated=True, least=1):
    """At least three learners, each with (course, day, rating, completed) in order of time."""

    def history(least):
        courses = draw(st.lists(st.sampled_from(IDS), unique=True, min_size=least, max_size=6))
        days = sorted(draw(st.integers(0, 400)) for _ in courses)
        ratings = [float(draw(st.integers(1, 5))) if rated else None for _ in courses]
        return [(*event, draw(st.booleans())) for event in zip(courses, days, ratings, strict=True)]

    return [history(2), *(history(least) for _ in range(draw(st.integers(2, 9))))]


@st.composite
def courses(draw, rules=False):
    return [
        Course(
            id_,
            title=f"Course {id_}",
            active=draw(st.booleans() | st.just(True)) if rules else True,
            prerequisites=draw(subsets([other for other in [*IDS, "gone"] if other != id_])) if rules else [],
            traits={"subject": draw(subsets(["art", "law", "maths"])), "language": draw(subsets(["en", "FR"]))},
            attributes={"hours": float(i * 3 % 8), "price": float(draw(st.integers(0, 3)) + (i == 0) * 9)},
        )
        for i, id_ in enumerate(IDS)
    ]
