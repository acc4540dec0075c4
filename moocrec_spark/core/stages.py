"""The named, timed stages of a run."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

logger = logging.getLogger("moocrec")


@dataclass
class Timing:
    """How long one pass through a stage took, once it has ended."""

    seconds: float = 0.0


class Stages:
    """Times the stages of a run: `with stages("Reading") as timing: ...` logs the start and the end.

    `seconds` holds the total for each name.
    """

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, name: str) -> Iterator[Timing]:
        logger.info("%s ...", name, extra={"starts": name})
        start = time.perf_counter()
        yield (timing := Timing())
        timing.seconds = elapsed = time.perf_counter() - start
        self.seconds[name] = round(self.seconds.get(name, 0) + elapsed, 2)
        logger.info("%s: %.1f s", name, elapsed)
