"""What a run says about itself: the HTML page, and the record that becomes run.json."""

from typing import Any

from moocrec_spark import __version__
from moocrec_spark.report.contents import Contents
from moocrec_spark.report.measurement import render_measurement
from moocrec_spark.report.page import render
from moocrec_spark.workflows.measure import Measurement
from moocrec_spark.workflows.read import Result


def run_record(command: str, *results: Result | Measurement) -> dict[str, Any]:
    """The contents of run.json. Where results differ, as in `demo`, the last one counts."""
    entries = (entry for result in results for entry in result.record().items())
    return {"moocrec": __version__, "command": command, **dict(entries)}


def report_html(command: str, *results: Result) -> str:
    """The contents of report.html, from written lists, a comparison, or both."""
    return render(run_record(command, *results), Contents.of(results))


def measurement_html(measurement: Measurement) -> str:
    """The contents of report.html for `moocrec measure`."""
    return render_measurement(run_record("measure", measurement), measurement)
