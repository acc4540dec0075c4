"""Text from the input reaches the terminal as text, and ids come back from CSV whole."""

import json

import pytest

from moocrec_spark.cli import main

CLEARS = "\x1b[2J"


def run(capsys, *arguments):
    with pytest.raises(SystemExit):
        main(list(arguments))
    return capsys.readouterr()


def test_explain_escapes_titles_and_keeps_ids_with_bars(capsys, save, tmp_path):
    save("_SUCCESS", "")
    save("run.json", json.dumps({"settings": {"format": "csv"}}))
    save("titles.json", json.dumps({"a|b": f"{CLEARS}Art\n课程"}))
    save("learners.csv", 'learner_id,cluster,history\nu,0,"[""a|b"",""c""]"\n')
    save("recommendations.csv", "learner_id,rank,course_id,predicted_rating,reason\nu,1,d,,Why\x9b\n")
    lines = run(capsys, "explain", "u", "--from", str(tmp_path)).out.splitlines()
    assert lines[3:] == ["  \\x1b[2JArt\\n课程 (a|b)", "  c", "", "Recommended", "   1. d", "      Why\\x9b"]


def test_a_message_escapes_a_header(spark, capsys, save):
    error = run(capsys, "check", "--interactions", save("log.csv", f"who{CLEARS},course_id\n1,2\n")).err
    assert "Its columns are: who\\x1b[2J, course_id." in error
    assert "\x1b" not in error
