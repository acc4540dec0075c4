"""How much the lists changed since the previous output, and whether that is far beyond the usual."""

from dataclasses import dataclass
from statistics import median

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

COMPARED_LEARNERS = 50_000
REMEMBERED_RUNS, FEWEST_RUNS = 14, 3
ALARM_WITHOUT_HISTORY = 0.6
ALARM_MARGIN = 0.2
"""A change is an alarm if it exceeds the usual by this, and by four times the usual spread."""


@dataclass(frozen=True)
class Change:
    learners: int
    """How many learners with a list in both outputs were compared."""
    replaced: float
    """The mean share of a learner's list that was not on their previous one."""
    first_changed: float
    """The share of learners whose first course is another."""
    earlier: list[float]
    """`replaced` in the runs before this one, oldest first."""

    @property
    def warning(self) -> str | None:
        if len(self.earlier) < FEWEST_RUNS:
            limit, usual = max([ALARM_WITHOUT_HISTORY, *self.earlier]), ""
        else:
            middle = median(self.earlier)
            limit = middle + max(ALARM_MARGIN, 4 * median(abs(each - middle) for each in self.earlier))
            usual = f", against a usual {middle:.0%}"
        if self.replaced <= limit:
            return None
        return f"The lists changed unusually: {self.replaced:.0%} of their courses are new{usual}. Check today's input."


def measure_change(today: DataFrame, previous: DataFrame, learners: int, its_change: dict | None) -> Change | None:
    """Compare two tables of recommendations on a sample of their `learners`. None if they have nobody in common.

    `its_change` is the `Change` that the previous run recorded, if it did.
    """
    sampled = F.pmod(F.xxhash64("learner_id"), F.lit(learners // COMPARED_LEARNERS + 1)) == 0
    in_order = F.sort_array(F.collect_list(F.struct(F.col("rank").cast("int"), "course_id")))["course_id"]
    new, old = (
        table.where(sampled).groupBy("learner_id").agg(in_order.alias(name))
        for name, table in (("new", today), ("old", previous))
    )
    figures = ("count(*)", "avg(size(array_except(new, old)) / size(new))", "avg(int(new[0] != old[0]))")
    count, replaced, first_changed = new.join(old, "learner_id", "inner").selectExpr(*figures).collect()[0]
    earlier = [*its_change["earlier"], its_change["replaced"]][-REMEMBERED_RUNS:] if its_change else []
    return Change(count, replaced, first_changed, earlier) if count else None
