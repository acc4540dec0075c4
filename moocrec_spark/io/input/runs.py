"""Makes the courses from the rows of the courses table: decides when each run is open, and folds the runs into one."""

import math
from collections import defaultdict
from dataclasses import replace

from moocrec_spark.config.inputs import CoursesTable
from moocrec_spark.core.errors import InputError
from moocrec_spark.core.plurals import counted, verb
from moocrec_spark.io.input.audit import Audit
from moocrec_spark.io.input.courses import CourseRows
from moocrec_spark.io.input.groups import Group
from moocrec_spark.io.input.lookup import Keys
from moocrec_spark.io.input.reruns import Reruns
from moocrec_spark.io.input.terms import without_term
from moocrec_spark.io.input.titles import plain_text
from moocrec_spark.io.tables import Course, Run

_NO_WAY_IN = " Only a course with a lookup row that meets input.lookup.joinable is active."


def fold_courses(table: CourseRows, groups: dict[str, Group], keys: Keys | None, audit: Audit) -> list[Course]:
    """One course for all the runs of each, sorted by id. The `groups` and the lookup's `keys` add to the rows."""
    table.dates.parse(table.rows, audit)
    ways_in, report = keys.ways_in if keys else None, audit.report("courses")
    each_run = []
    for row in table.rows:
        group = groups.get(row["group"], Group())
        ways = [Run(row["course_id"])] if ways_in is None else ways_in.get(row["course_id"], [])
        runs = [_dated(way, row, group) for way in ways] if row["active"] and not row["inactive"] else []
        each_run.append(_course(row, table, group, runs, audit.settings.courses))
    courses = _fold(each_run, table.reruns, audit)
    if not (active := sum(course.active for course in courses)):
        why = "" if ways_in is None else _NO_WAY_IN
        raise InputError(f"{report.source} has no active course, so there is nothing to recommend.{why}")
    report.facts.append(f"{counted(len(courses), 'course')}, {active:,} of them active")
    return courses


def courses_of_lookup(keys: Keys, reruns: Reruns, audit: Audit) -> list[Course] | None:
    """Without a courses table: the lookup's courses, if it says which can be joined."""
    if keys.ways_in is None:
        return None
    if not keys.ways_in:
        raise InputError(f"{audit.settings.lookup.path} leaves nothing to recommend.{_NO_WAY_IN}")
    runs = {course_id: keys.ways_in.get(course_id, []) for course_id in keys.courses.values() if course_id}
    return _fold([Course(course_id, active=bool(own), runs=own) for course_id, own in runs.items()], reruns, audit)


def _dated(way: Run, row: dict, group: Group) -> Run:
    """It opens at the most specific time that is given, and closes at the earliest."""
    ends = filter(None, (way.closes, row["closes"], row["ends"], group.closes))
    return Run(way.id, way.opens or row["opens"] or row["starts"] or group.opens, min(ends, default=None))


def _course(row: dict, table: CourseRows, group: Group, runs: list[Run], settings: CoursesTable) -> Course:
    def readable(text: str) -> str:
        return plain_text(text, settings.title_language) if settings.html_titles else text

    title = readable(row["title"] or "")
    traits = {name: row[f"values{place}"] for place, name in table.traits.items() if row[f"values{place}"]}
    numbers = {name: row[f"number{place}"] for place, name in table.attributes.items()}
    return Course(
        id=row["course_id"],
        title=(without_term(title, settings.term_pattern) if settings.term_pattern else title) or None,
        active=bool(runs),
        prerequisites=row["prerequisites"] or [],
        traits=traits | ({"subject": [subject]} if (subject := readable(group.subject or "")) else {}),
        attributes={name: value for name, value in numbers.items() if value is not None},
        runs=runs,
    )


def _fold(runs: list[Course], reruns: Reruns, audit: Audit) -> list[Course]:
    """One course for all its runs. It is active if any run is, and described by an active run, then by the others."""
    groups: dict[str, list[Course]] = defaultdict(list)
    versions: dict[str, set[str]] = defaultdict(set)
    for run in runs:
        groups[reruns.fold(run.id)].append(run)
        versions[run.id].add(repr(run))
    if repeated := sorted(course_id for course_id, rows in versions.items() if len(rows) > 1):
        some, have = counted(len(repeated), "course"), verb(len(repeated), "has", "have")
        audit.warnings.append(f"{some}, such as {repeated[0]!r}, {have} differing rows, now merged.")
    # The first term's copy gives a course its id, but is no more the original than the others.
    has_original = not audit.settings.courses.term_pattern
    courses = []
    for course_id, group in sorted(groups.items()):
        group.sort(key=lambda run: (run.active, has_original and run.id == course_id, _end(run), run.id, repr(run)))
        merged = group[0]
        for run in group[1:]:
            merged = replace(
                run,
                title=run.title or merged.title,
                prerequisites=run.prerequisites + merged.prerequisites,
                traits=merged.traits | run.traits,
                attributes=merged.attributes | run.attributes,
            )
        prerequisites = sorted({reruns.fold(each) for each in merged.prerequisites} - {course_id})
        active = sorted({each for run in group for each in run.runs}, key=repr)
        own_runs = [] if active == [Run(course_id)] else active
        courses.append(replace(merged, id=course_id, prerequisites=prerequisites, runs=own_runs))
    return courses


def _end(course: Course) -> float:
    return max((run.closes or math.inf for run in course.runs), default=0)
