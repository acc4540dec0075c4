"""How the lists did for each kind of learner: new or returning, by length of history, and by cluster."""

from dataclasses import dataclass

from moocrec_spark.core.plurals import counted
from moocrec_spark.evaluation.measurer import HISTORY_LENGTHS, NEW, RETURNING
from moocrec_spark.report.charts import Bar, Bars, Row, reach
from moocrec_spark.report.verdict import Group, Verdict
from moocrec_spark.report.words import capital, standing

STANDINGS = {"better": "better", "worse": "worse", "unclear": "no clear difference"}


@dataclass(frozen=True)
class Breakdown:
    charts: dict[str, Bars]
    """The model beside its rival, by title. They all have one scale."""
    rows: list[tuple[str, Group]]
    """Each group in the charts, with its label."""
    highest: float
    """The highest NDCG of any model in any of those groups."""
    hidden: int
    """How many groups have too few learners to be shown."""


def break_down(verdict: Verdict, cluster_names: dict[int, str], fewest: int) -> Breakdown:
    """Only groups of at least `fewest` learners are shown, and only beside another."""
    ways = {
        "New and returning learners": {name: capital(name) for name in (NEW, RETURNING)},
        "By length of history": {name: name.replace("-", " to ") for name in HISTORY_LENGTHS if name != NEW},
        "By cluster": {f"cluster {number}": name for number, name in cluster_names.items() if len(cluster_names) > 1},
    }
    tested = {
        title: [(label, verdict.groups[segment]) for segment, label in labels.items() if segment in verdict.groups]
        for title, labels in ways.items()
    }
    shown = {title: [pair for pair in pairs if pair[1].learners >= fewest] for title, pairs in tested.items()}
    hidden = sum(map(len, tested.values())) - sum(map(len, shown.values()))
    shown = {title: pairs for title, pairs in shown.items() if len(pairs) > 1}
    drawn = {title: [_row(label, group, verdict) for label, group in pairs] for title, pairs in shown.items()}
    longest = max(map(reach, drawn.values()), default=0)
    rows = [pair for pairs in shown.values() for pair in pairs]
    return Breakdown(
        charts={title: Bars(each, up_to=longest) for title, each in drawn.items()},
        rows=rows,
        highest=max((ndcg.value for _, group in rows for ndcg in group.ndcg.values()), default=0),
        hidden=hidden,
    )


def _row(label: str, group: Group, verdict: Verdict) -> Row:
    note = counted(group.lists, "list") + (f"; {STANDINGS[standing(group.gain)]}" if group.gain else "")
    names = [name for name in (verdict.model, verdict.rival) if name]
    return Row(label, note, [Bar(group.ndcg[name], muted=name != verdict.model) for name in names])
