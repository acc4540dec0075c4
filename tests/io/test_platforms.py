"""Invented rows in the shape of each platform's export."""

import gzip
import json

import pytest

from moocrec_spark.config import read_config
from moocrec_spark.io.input.terms import term_copies, without_term
from moocrec_spark.io.input.titles import plain_text
from moocrec_spark.io.tables import DAY, Course, Run

NOON = 1709555400.0
JANUARY = 1704067200.0
TERMS = read_config("canvas")["input"]["courses"]["term_pattern"]


def tabs(*rows):
    return "".join(row.replace(" | ", "\t") + "\n" for row in rows)


def contents(tables, *columns):
    events = sorted(map(tuple, tables.events.select("learner_id", "course_id", "time", "dropped", *columns).collect()))
    return events, tables.courses, sorted(row.learner_id for row in tables.learners.collect())


def test_open_edx(read):
    enrolments = tabs(
        "id | user_id | course_id | created | is_active | mode",
        "1 | 10 | ccx-v1:Uni+PY1+2024+ccx@7 | 2024-03-04 12:30:00 | 1 | audit",
        "2 | 11 | Uni/Art/2013_Spring | NULL | 1 | honor",
        "3 | 11 | course-v1:Uni+PY1+2024 | 2024-03-04 12:30:00 | 0 | audit",
        "5 | 10 | Uni/Art/2013_Spring | 2024-03-04 12:30:01 | 1 | audit",
        "4 | 12 | course-v1:Uni+PY1+2024 | 2024-03-04 12:30:00 | 1 | audit",
    )
    overviews = tabs(
        "id | org | display_name | catalog_visibility | visible_to_staff_only | invitation_only"
        " | _pre_requisite_courses_json | start | end | enrollment_start",
        "Uni/PY1/2013 | Uni | Old | both | 0 | 0 | [] | NULL | 2024-01-01 00:00:00 | NULL",
        'course-v1:Uni+PY1+2024 | Uni | "Hello" world | both | 0 | 0 | ["Uni/Art/2013_Spring"]'
        " | 2024-03-04 12:30:00 | NULL | 2024-01-01 00:00:00.000000",
        "ccx-v1:Uni+PY1+2024+ccx@7 | Uni | Class 9B | both | 0 | 0 | [] | 2024-03-04 12:30:00 | NULL | NULL",
        "Uni/Art/2013_Spring | Uni | Art | about | 0 | 0 | [] | NULL | NULL | NULL",
        "course-v1:Uni+Board+1 | Uni | Board | both | 0 | 1 | [] | NULL | NULL | NULL",
        "course-v1:Uni+Draft+1 | Uni | Draft | both | 1 | 0 | [] | NULL | NULL | NULL",
    )
    users = tabs("id | username | is_staff | is_active", "10 | u10 | 0 | 1", "11 | u11 | 0 | 1", "12 | u12 | 1 | 1")
    art, python, uni = "course-v1:Uni+Art", "course-v1:Uni+PY1", {"org": ["Uni"]}
    runs = [Run("Uni/PY1/2013", closes=JANUARY), Run("course-v1:Uni+PY1+2024", opens=JANUARY)]
    assert contents(read(enrolments, overviews, users, read_config("openedx")["input"])) == (
        [
            ("10", art, NOON + 1, False),
            ("10", python, NOON, False),
            ("11", art, NOON, False),
            ("11", python, NOON, True),
        ],
        [
            Course(art, "Art", active=False, traits=uni),
            Course("course-v1:Uni+Board", "Board", active=False, traits=uni),
            Course(python, '"Hello" world', prerequisites=[art], traits=uni, runs=runs),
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
    courses = f"""id,category,fullname,summary,format,visible,lang,startdate,enddate
1,0,Front page,,site,1,,0,0
2,7,{{mlang fr}}Sûreté{{mlang}}{{mlang en}}Safety{{mlang}},{"x" * 200},topics,1,en,1704067200,1709555400
3,7,Hidden,,weeks,0,,0,0
4,8,Closed to new learners,,weeks,1,,0,0
"""
    methods = """id,enrol,status,courseid,customint6,enrolenddate
31,cohort,0,2,,0
32,self,0,2,1,1704153600
33,self,0,3,1,0
34,self,1,3,1,0
35,manual,0,4,,0
36,self,0,4,0,0
"""
    users = "id,deleted,suspended,username,lang\n1,0,0,guest,en\n3,0,0,u3,en\n4,0,0,u4,fr\n5,1,0,u5,en\n"
    settings = read_config("moodle")["input"]
    settings["lookup"] |= {"path": save("enrol.csv", methods), "keep": {"status": [0]}}
    settings["groups"]["path"] = save("categories.csv", "id,name\n7,Health &amp; safety\n")
    tables = read(enrolments, courses, users, settings | {"tolerated_share": 0.2, "max_cell_length": 100})
    assert [row[2:4] for row in tables.rejected.collect()] == [("column 'enrolid' is not in the lookup table", "99")]
    subject = {"subject": ["Health & safety"]}
    assert contents(tables, "assigned") == (
        [
            ("3", "2", NOON, False, True),
            ("3", "3", NOON + 1, False, False),
            ("4", "2", NOON, False, False),
            ("4", "3", NOON, True, False),
        ],
        [
            Course("2", "Safety", traits=subject | {"language": ["en"]}, runs=[Run("2", JANUARY, JANUARY + DAY)]),
            Course("3", "Hidden", active=False, traits=subject),
            Course("4", "Closed to new learners", active=False, traits={"subject": ["8"]}),
        ],
        ["3", "4"],
    )


def test_canvas(read, save):
    def enrolment(user, course, kind, state):
        created = f"2024-03-04T12:30:0{course - 70}.000Z"
        value = {"user_id": user, "course_id": course, "type": kind, "workflow_state": state}
        return json.dumps({"key": {"id": 1}, "value": value | {"created_at": created}}) + "\n"

    enrolments = (
        enrolment(5, 70, "StudentEnrollment", "completed")
        + enrolment(5, 71, "StudentEnrollment", "inactive")
        + enrolment(5, 72, "StudentEnrollment", "invited")
        + enrolment(5, 73, "StudentEnrollment", "active")
        + enrolment(6, 70, "TeacherEnrollment", "active")
    )
    courses = tabs(
        "key.id | value.name | value.course_code | value.workflow_state | value.enrollment_term_id | value.conclude_at",
        "70 | Maths Fall 2023 | MA101 | completed | 1 | \\N",
        "71 | Logic | Logic | available | 1 | 2024-03-04T12:30:00Z",
        "72 | Gone | Gone | deleted | 1 | \\N",
        "73 | Calculus (Spring 2024) | MA101-SP24 | available | 2 | 2024-03-04T12:30:00Z",
    )
    terms = "id,start_at,end_at\n1,,2024-01-01T00:00:00Z\n2,2024-01-01T00:00:00Z,\n"
    users = "id,name,workflow_state\n5,u5,registered\n8,u8,deleted\n"
    settings = read_config("canvas")["input"]
    settings["groups"]["path"] = save("terms.csv", terms)
    assert contents(read(gzip.compress(enrolments.encode()), courses, users, settings), "completed") == (
        [("5", "70", NOON, False, True), ("5", "70", NOON + 3, False, False), ("5", "71", NOON + 1, True, False)],
        [
            Course("70", "Calculus", runs=[Run("73", JANUARY, NOON)]),
            Course("71", "Logic", runs=[Run("71", None, JANUARY)]),
        ],
        ["5"],
    )


def test_the_lookup_alone_says_what_can_be_joined(read, save):
    settings = read_config("moodle")["input"]
    settings["lookup"]["path"] = save("enrol.csv", "id,enrol,courseid\n31,manual,2\n32,self,3\n")
    tables = read("enrolid,userid,timecreated\n31,3,1709555400\n", settings=settings)
    assert tables.courses == [Course("2", active=False), Course("3")]


@pytest.mark.parametrize(
    ("title", "plain"),
    [
        ('<span class="multilang" lang="de">Kunst</span> <span lang="en_us" class="multilang">Art</span> 2', "Art 2"),
        ("{mlang de}Kunst{mlang}{mlang fr}L'art{mlang}", "Kunst"),
        ("{mlang de}Kunst{mlang}{mlang other}Art{mlang} {mlang de}heute{mlang}{mlang fr,en}now{mlang}", "Art now"),
        ("<b>R&amp;D</b><br>when a < b and b > c", "R&D when a < b and b > c"),
    ],
)
def test_titles_become_plain_text(title, plain):
    assert plain_text(title, "en") == plain


@pytest.mark.parametrize("title", ["Excel 2019", "Spring Boot 3", "Fall Protection", "Europe 1914-18", "Fall 2024"])
def test_what_only_looks_like_a_term_stays_in_the_title(title):
    assert without_term(title, TERMS) == title


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (("BIO101-F23", "Biology"), ("2024FA BIO 101", "Life"), True),
        (("Biology 2023", "Biology Fall 2023"), ("Biology 2024", "Biology - Fall 2024"), True),
        ((None, "Biology 2023/24"), (None, "Semester 1 2024-25: Biology"), True),
        (("MATH 2010 Fall 2023", "Algebra"), ("MATH 2010", "Algebra"), True),
        (("MATH 2010", "Algebra"), ("MATH 2020", "Algebra"), False),
        (("MATH 2020", "Algebra Fall 2020"), ("MATH 2020", "Algebra Fall 2021"), True),
        (("Introduction", "Introduction to Art"), ("Introduction", "Introduction to Law"), False),
        ((None, None), (None, None), False),
    ],
)
def test_which_courses_are_copies(first, second, same):
    rows = [
        {"course_id": id_, "code": code, "title": title} for id_, (code, title) in {"9": first, "10": second}.items()
    ]
    assert (("10", "9") in term_copies(rows, TERMS)) == same
