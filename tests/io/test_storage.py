import csv
import random

import pandas as pd
import pytest

from moocrec_spark.core.errors import InputError
from moocrec_spark.io.storage import CHUNK_BYTES, Folder


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", ["plain", "a b [1] {x} 100%25 #?*", "2025-01-01T02:00", "课程"])
def test_a_relative_path_means_exactly_that_folder(spark, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    folder = Folder(spark, name)
    assert not folder.exists()
    (folder / "model").write_bytes("weights", b"\x00\xff\n")
    assert folder.exists()
    assert [path.name for path in (tmp_path / name / "model").iterdir()] == ["weights"]
    assert Folder(spark, folder.uri).read_bytes("model/weights") == b"\x00\xff\n"


@pytest.mark.parametrize("size", [0, CHUNK_BYTES + 1])
def test_bytes_come_back(spark, tmp_path, size):
    data = random.Random(0).randbytes(size)
    folder = Folder(spark, tmp_path.as_uri())
    folder.write_bytes("file", data)
    assert (tmp_path / "file").read_bytes() == data == folder.read_bytes("file")


def test_missing_files_and_unknown_file_systems_are_named(spark, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        Folder(spark, str(tmp_path)).read_bytes("absent")
    with pytest.raises(InputError, match="cannot reach nonsense:/out"):
        Folder(spark, "nonsense:/out")


def test_parquet_is_a_folder_with_no_checksum_files(spark, tmp_path):
    place = tmp_path / "a [1] 100% 02:00"
    Folder(spark, str(place)).write_table("table", spark.sql("select '=F(1)' as learner_id"), "parquet")
    assert pd.read_parquet(place / "table").to_dict("list") == {"learner_id": ["=F(1)"]}
    assert list(place.rglob("*.crc")) == []


def test_csv_is_one_file_in_row_order(spark, tmp_path):
    place = tmp_path / "a [1] 100% 02:00"
    Folder(spark, str(place)).write_table("table", spark.range(0, 30, numPartitions=3), "csv")
    assert [path.name for path in place.iterdir()] == ["table.csv"]
    assert read_csv(place / "table.csv") == [["id"], *([str(number)] for number in range(30))]


def test_an_empty_csv_has_its_header(spark, tmp_path):
    Folder(spark, str(tmp_path)).write_table("table", spark.sql("select 1 as a, 2 as `=b,c.d` where false"), "csv")
    assert read_csv(tmp_path / "table.csv") == [["a", "'=b,c.d"]]


def test_csv_keeps_ids_and_disarms_text(spark, tmp_path):
    plain = [
        "007",
        " 7 ",
        "",
        " ",
        "1e5",
        "NA",
        "#1",
        'a "b", c\\',
        "x\ny",
        "x\r\ny",
        "x\ry",
        "课程",
        "sso|1",
        "a=F(1)",
    ]
    formulas = ["=1+1", "+4420", "-17", "@name", "\t=1", " -aB_3"]
    frame = spark.createDataFrame(pd.DataFrame({"text": plain + formulas}))
    frame = frame.selectExpr("text as learner_id", "text as because_of", "text as title")
    Folder(spark, str(tmp_path)).write_table("table", frame, "csv")
    expected = [[text] * 3 for text in plain] + [[text, text, f"'{text}"] for text in formulas]
    assert read_csv(tmp_path / "table.csv")[1:] == expected


def test_csv_flattens_nested_values(spark, tmp_path):
    frame = spark.sql(
        "select -0.5D, string(null), array('a', null, 'b'), array(1, 2), map('k', 1), array(named_struct('x', 'y'))"
    )
    Folder(spark, str(tmp_path)).write_table("table", frame, "csv")
    assert read_csv(tmp_path / "table.csv")[1] == ["-0.5", "", "a||b", "1|2", '{"k":1}', '[{"x":"y"}]']


def test_csv_lists_are_json_where_a_bar_would_be_unclear(spark, tmp_path):
    frame = spark.sql("select array('a|b', 'c'), array('[a]'), array('-17', 'b'), array('a', '[b]')")
    Folder(spark, str(tmp_path)).write_table("table", frame, "csv")
    assert read_csv(tmp_path / "table.csv")[1] == ['["a|b","c"]', '["[a]"]', '["-17","b"]', "a|[b]"]


@pytest.mark.parametrize("formula", ["=SUM(1,2)", "-1+app|topic!A1"])
def test_csv_refuses_an_id_that_a_spreadsheet_would_run(spark, tmp_path, formula):
    frame = spark.range(0, 1, numPartitions=1).selectExpr(f"if(id = 0, '{formula}', 'safe') as course_id")
    with pytest.raises(InputError, match="--format parquet") as refusal:
        Folder(spark, str(tmp_path)).write_table("table", frame, "csv")
    assert repr(formula) in str(refusal.value)
    assert list(tmp_path.iterdir()) == []
