"""The named, timed stages of a run."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger("moocrec")


class Stages:
    """Times the stages of a run: `with stages("Reading"): ...` logs the start and the end.

    `seconds` holds the total for each name, and `last` the duration of the stage that ended most recently.
    """

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.last = 0.0

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        logger.info("%s ...", name, extra={"starts": name})
        start = time.perf_counter()
        yield
        self.last = elapsed = time.perf_counter() - start
        self.seconds[name] = round(self.seconds.get(name, 0) + elapsed, 2)
        logger.info("%s: %.1f s", name, elapsed)
