"""Invented rows in the shape of each platform's export."""

import gzip
import json

from moocrec_spark.config import read_config
from moocrec_spark.io.tables import Course

NOON = 1709555400.0


def tabs(*rows):
    return "".join(row.replace(" | ", "\t") + "\n" for row in rows)


def contents(tables):
    events = sorted((row.learner_id, row.course_id, row.time, row.completed) for row in tables.events.collect())
    return events, tables.courses, sorted(row.learner_id for row in tables.learners.collect())


def test_open_edx(read):
    enrolments = tabs(
        "id | user_id | course_id | created | is_active | mode",
        "1 | 10 | course-v1:Uni+PY1+2023 | 2024-03-04 12:30:00 | 1 | audit",
        "2 | 11 | Uni/Art/2013_Spring | NULL | 1 | honor",
        "3 | 11 | course-v1:Uni+PY1+2024 | 2024-03-04 12:30:00 | 0 | audit",
        "5 | 10 | Uni/Art/2013_Spring | 2024-03-04 12:30:01 | 1 | audit",
        "4 | 12 | course-v1:Uni+PY1+2024 | 2024-03-04 12:30:00 | 1 | audit",
    )
    overviews = tabs(
        "id | version | org | display_name | short_description | catalog_visibility | visible_to_staff_only"
        " | _pre_requisite_courses_json",
        "course-v1:Uni+PY1+2023 | 19 | Uni | Old | NULL | none | 0 | []",
        'course-v1:Uni+PY1+2024 | 19 | Uni | "Hello" world | NULL | both | 0 | ["Uni/Art/2013_Spring"]',
        "Uni/Art/2013_Spring | 19 | Uni | Art | Paint | about | 0 | []",
        "course-v1:Uni+Draft+1 | 19 | Uni | Draft | NULL | both | 1 | []",
    )
    users = tabs("id | username | is_staff | is_active", "10 | u10 | 0 | 1", "11 | u11 | 0 | 1", "12 | u12 | 1 | 1")
    assert contents(read(enrolments, overviews, users, read_config("openedx")["input"])) == (
        [("10", "Uni/Art", NOON + 1, None), ("10", "course-v1:Uni+PY1", NOON, None), ("11", "Uni/Art", NOON, None)],
        [
            Course("Uni/Art", "Art", "Paint", active=False, traits={"org": ["Uni"]}),
            Course("course-v1:Uni+PY1", '"Hello" world', prerequisites=["Uni/Art"], traits={"org": ["Uni"]}),
        ],
        ["10", "11"],
    )


def test_moodle(read, save):
    enrolments = """id,status,enrolid,userid,timestart,timeend,timecreated
1,0,31,3,0,0,1709555400
2,0,32,4,0,2147483647,0
3,1,33,4,0,0,1709555400
4,0,33,5,0,0,1709555400
5,0,34,3,0,0,1709555400
6,0,99,3,0,0,1709555400
7,0,33,3,0,0,1709555401
"""
    courses = """id,category,sortorder,fullname,summary,format,visible,lang
1,0,1,Front page,,site,1,
2,7,10001,Safety,Stay safe,topics,1,en
3,7,10002,Hidden,,weeks,0,
"""
    users = "id,deleted,suspended,username,lang\n1,0,0,guest,en\n3,0,0,u3,en\n4,0,0,u4,fr\n5,1,0,u5,en\n"
    settings = read_config("moodle")["input"]
    settings["lookup"]["path"] = save(
        "enrol.csv", "id,enrol,status,courseid\n31,manual,0,2\n32,self,0,2\n33,self,0,3\n34,self,1,3\n"
    )
    settings["lookup"]["keep"] = {"status": [0]}
    tables = read(enrolments, courses, users, settings | {"tolerated_share": 0.2})
    assert [row[2:4] for row in tables.rejected.collect()] == [("column 'enrolid' is not in the lookup table", "99")]
    assert contents(tables) == (
        [("3", "2", NOON, None), ("3", "3", NOON + 1, None), ("4", "2", NOON, None)],
        [
            Course("2", "Safety", "Stay safe", traits={"subject": ["7"], "language": ["en"]}),
            Course("3", "Hidden", active=False, traits={"subject": ["7"]}),
        ],
        ["3", "4"],
    )


def test_canvas(read):
    def enrolment(user, course, kind, state):
        created = f"2024-03-04T12:30:0{course - 70}.000Z"
        value = {"user_id": user, "course_id": course, "type": kind, "workflow_state": state}
        return json.dumps({"key": {"id": 1}, "value": value | {"created_at": created}}) + "\n"

    enrolments = (
        enrolment(5, 70, "StudentEnrollment", "completed")
        + enrolment(5, 71, "StudentEnrollment", "active")
        + enrolment(5, 72, "StudentEnrollment", "deleted")
        + enrolment(6, 70, "TeacherEnrollment", "active")
    )
    courses = tabs(
        "key.id | value.name | value.workflow_state | value.storage_quota",
        "70 | Maths | completed | \\N",
        "71 | Logic | available | 500",
        "72 | Gone | deleted | 500",
    )
    users = "id,name,workflow_state\n5,u5,registered\n8,u8,deleted\n"
    assert contents(read(gzip.compress(enrolments.encode()), courses, users, read_config("canvas")["input"])) == (
        [("5", "70", NOON, True), ("5", "71", NOON + 1, False)],
        [Course("70", "Maths", active=False), Course("71", "Logic")],
        ["5"],
    )
