import pytest

from moocrec_spark.core.spark_settings import unless_set

CHOSEN, FREE = "spark.sql.shuffle.partitions", "spark.sql.optimizer.excludedRules"


def test_the_users_choice_stays_and_the_rest_is_put_back_after_an_error(spark):
    with pytest.raises(KeyError), unless_set(spark, {CHOSEN: "7", FREE: "a rule"}):
        assert (spark.conf.get(CHOSEN), spark.conf.get(FREE)) == ("2", "a rule")
        raise KeyError
    assert (spark.conf.get(CHOSEN), spark.conf.get(FREE, None)) == ("2", None)
