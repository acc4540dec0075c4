import pytest

from moocrec_spark.config import Config, load_config
from moocrec_spark.core.errors import InputError
from moocrec_spark.evaluation.contenders import resolve


def test_later_layers_win_and_the_rest_is_kept(tmp_path):
    (file := tmp_path / "mine.toml").write_text("top = 5\n[neighbours]\ncount = 7\n", encoding="utf-8-sig")
    config = load_config("paper", str(file), overrides=["top=6", "network.hidden=[8, 4]", "input.as_of=2024-01-02"])
    assert (config.top, config.neighbours.count, config.neighbours.rating_weight) == (6, 7, 0.8)
    assert (config.network.hidden, config.input.as_of, config.model) == ([8, 4], "2024-01-02", "blend")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("neighbors.count=3", r"Unknown setting neighbors \(did you mean neighbours\?\)"),
        ("network.epochs=many", "network.epochs: Input should be a valid integer"),
        ("network.learning_rate=nan", "finite"),
        ("horizon=soon", "^Setting horizon: give a whole number of days from 1 to 366, or next$"),
        ("blend.trend_power=0.5", "--horizon"),
        ("top=0", "greater than or equal to 1"),
        ("top", "section.key=value"),
        ("network.hidden=[8,", "not a TOML value"),
        ("neighbours.rating_weight=0", "must be above 0"),
        ("reasons.wording.after=After {course.__class__}", "only the placeholder"),
        ("reasons.wording.popular=Liked in {job}", "only the placeholder"),
    ],
)
def test_bad_settings_name_their_cause(override, message):
    with pytest.raises(InputError, match=message):
        load_config(overrides=[override])


def test_a_missing_config_lists_the_named_ones():
    with pytest.raises(InputError, match="canvas, moodle, openedx, paper"):
        load_config("papers")


def test_baselines_are_settings_of_our_models():
    config = resolve("youtube:network.epochs=2", Config())
    assert (config.model, config.network.pools) == ("sodnn", ["mean"])
    assert (config.network.epochs, config.network.hidden) == (2, [64, 32, 16])
    with pytest.raises(InputError, match="Choose from: blend"):
        resolve("sasrec", Config())
