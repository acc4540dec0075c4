from types import SimpleNamespace

from moocrec_spark.core import stages


def test_stages_that_overlap_each_keep_their_own_time(monkeypatch):
    monkeypatch.setattr(stages, "time", SimpleNamespace(perf_counter=iter([0, 1, 3, 7, 10, 11]).__next__))
    timed = stages.Stages()
    with timed("profiles") as outer, timed("counts") as inner:
        pass
    with timed("counts") as again:
        pass
    assert (outer.seconds, inner.seconds, again.seconds) == (7, 2, 1)
    assert timed.seconds == {"profiles": 7, "counts": 3}
