"""What the command line shows: progress by stage, and the table of an evaluation."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from rich.console import Console
from rich.status import Status
from rich.table import Column, Table
from rich.text import Text

from moocrec_spark.core.stages import logger

if TYPE_CHECKING:
    from moocrec_spark.workflows.evaluate import Evaluated
    from moocrec_spark.workflows.measure import Measurement

# Control characters, line separators, and the marks that reverse the direction of what follows.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(line: str) -> str:
    """The line with escapes such as `\\x1b` for any characters of the input that a terminal would obey."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], line)


def _printable_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = printable(record.getMessage()), None
    return True


class _Spinner(logging.Handler):
    def __init__(self, status: Status) -> None:
        super().__init__()
        self.status = status

    def emit(self, record: logging.LogRecord) -> None:
        if stage := getattr(record, "starts", None):
            self.status.update(stage)
        else:
            self.status.console.print(Text(record.getMessage(), "yellow" if record.levelno > logging.INFO else "dim"))


@contextmanager
def progress() -> Iterator[None]:
    """A spinner that names the stage on a terminal, and plain log lines elsewhere."""
    console = Console(stderr=True)
    with console.status("starting Spark") if console.is_terminal else nullcontext() as status:
        handler = _Spinner(status) if status else logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
        handler.addFilter(_printable_record)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)


def show_evaluation(evaluated: Evaluated) -> None:
    """Print a table of the main metrics, best model first, and the verdict."""
    results, top = evaluated.results, evaluated.results.top
    rows = {(row.model, row.metric): row for row in results.rows() if row.segment == "all" and row.k in (None, top)}
    columns = {"ndcg": f"NDCG@{top}", "recall": "recall", "f1": "F1", "coverage": "coverage", "rmse": "RMSE"}
    columns = {metric: title for metric, title in columns.items() if any(key[1] == metric for key in rows)}
    learners = results.moments(results.models[0]).learners
    table = Table(Column("model", overflow="fold"), *columns.values(), "seconds", box=None, header_style="bold")
    for model in sorted(results.models, key=results.ndcg, reverse=True):
        cells = [f"{rows[model, metric].value:.3f}" if (model, metric) in rows else "" for metric in columns]
        if (high := rows[model, "ndcg"].high) is not None:
            cells[0] += f" ±{high - rows[model, 'ndcg'].value:.3f}"
        table.add_row(
            Text(model), *cells, f"{rows[model, 'fit_seconds'].value + rows[model, 'score_seconds'].value:.1f}"
        )
    console = Console(markup=False, highlight=False)
    console.print(f"\nHeld out: {evaluated.held_out} ({learners:,} learners)\n", table, "", sep="")
    console.print(f"\n{evaluated.verdict}", soft_wrap=True)


def show_measurement(measurement: Measurement) -> None:
    """Print each arm's rates, their differences with the 95% intervals, and the verdict."""
    arms, compared = measurement.outcomes.arms, measurement.experiment is not None
    table = Table("", *arms, *["difference (95% interval)"] * compared, box=None, header_style="bold")
    table.add_row("learners", *(f"{arm.total('learners'):,.0f}" for arm in arms.values()))
    names = {"enrolments": "enrolments a learner", "completions": "completions a learner", "hit_rate": "on the list"}
    for rate, row in measurement.estimates.items():
        style = ".1%" if rate == "hit_rate" else ".3f"
        cells = [f"{row[arm].value:{style}}" if arm in row else "" for arm in arms]
        if gain := row.get("difference"):
            interval = "" if gain.low is None else f" ({gain.low:+{style}} to {gain.high:+{style}})"
            cells.append(f"{gain.value:+{style}}".replace("%", " points") + interval.replace("%", ""))
        table.add_row(names[rate], *cells)
    console = Console(markup=False, highlight=False)
    console.print("", table, "", sep="\n")
    console.print(measurement.verdict, soft_wrap=True)
