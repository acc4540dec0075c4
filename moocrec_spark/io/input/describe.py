"""Says in words how the input tables were understood."""

from moocrec_spark.core.plurals import counted
from moocrec_spark.io.tables import Tables


def describe_tables(tables: Tables) -> list[str]:
    """Lines of text: each table's counts, its columns, and the rows that were dropped. Warnings are not included."""
    lines = []
    for report in tables.reports:
        kept = report.rows - sum(report.dropped.values())
        lines += [
            f"{report.table}: {report.source}",
            "  " + "; ".join([f"{kept:,} of {counted(report.rows, 'row')} kept", *report.facts]),
        ]
        width = max(map(len, report.columns))
        lines += [f"  {label:<{width}}  ->  {meaning}" for label, meaning in report.columns.items()]
        lines += [f"  dropped {count:,} where {reason}" for reason, count in report.dropped.items()]
    return lines
