"""Ends a run within seconds on SIGTERM, which is how schedulers stop a job, or on Ctrl-C."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

STOP_WORK_SECONDS = 4
EXIT_SECONDS = 9  # Docker, the least patient of the usual schedulers, kills after 10


@contextmanager
def stoppable(stop_work: Callable[[], None] = lambda: None, interrupt: bool = True) -> Iterator[None]:
    """On either signal, call `stop_work`, unwind the block so that it tidies up, and exit with 143 or 130.

    Without `interrupt`, the block is left to finish first. Either way the process ends within `EXIT_SECONDS`.
    """
    received: list[int] = []

    def stop_quietly() -> None:
        with suppress(Exception):  # a signal to the whole process group has also ended the JVM
            stop_work()

    def handle(number: int, _frame: object) -> None:
        if received:  # a second signal must not interrupt the tidying
            return
        received.append(number)
        logging.disable()  # Py4J logs a traceback for each interrupted call
        deadline = threading.Timer(EXIT_SECONDS, os._exit, [128 + number])
        deadline.daemon = True
        deadline.start()
        if not interrupt:
            return
        # This thread's connection to the JVM is busy with the action that is running. A new thread gets its own.
        stopper = threading.Thread(target=stop_quietly, daemon=True)
        stopper.start()
        stopper.join(STOP_WORK_SECONDS)
        raise KeyboardInterrupt  # the one exception on which Py4J drops the busy connection

    earlier = {number: signal.signal(number, handle) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield
    finally:
        if received:  # whatever the unwinding raised only follows from the signal
            print(f"moocrec: stopped by {signal.Signals(received[0]).name}.", file=sys.stderr)
            sys.exit(128 + received[0])
        for number, handler in earlier.items():
            signal.signal(number, handler)
