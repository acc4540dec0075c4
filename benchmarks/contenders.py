"""Who is timed, with what command, and who is compared with whom."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.cases import Case
from benchmarks.environments import python_of


@dataclass(frozen=True)
class Contender:
    arguments: str
    environment: str | None = None
    """The peer's environment, or None for moocrec."""
    model_from: str | None = None
    """The contender whose saved model this one scores with."""
    program: str = "moocrec"
    """In this environment. A peer's is its Python."""
    replays: bool = False
    """Whether it makes new lists for each night of the truth, which must have times."""
    takes_horizon: bool = False


CONTENDERS = {
    "moocrec": Contender("run", takes_horizon=True),
    "earlier": Contender("run", program="earlier"),
    "cluster-cf": Contender("run --model cluster-cf", takes_horizon=True),
    "score": Contender("score", model_from="moocrec"),
    "spark-submit": Contender("--driver-memory 4g jobs/run.py", program="spark-submit", takes_horizon=True),
    "python": Contender("-m benchmarks.python_api", program="python"),
    "check": Contender("check"),
    "evaluate": Contender("evaluate", takes_horizon=True),
    "tune": Contender("tune --set tune.trials=3", takes_horizon=True),
    "nights": Contender(
        "evaluate --split nights --models blend,trending,popular --set evaluate.lists=true", replays=True
    ),
    "als": Contender("-m benchmarks.peers.als run", "mllib"),
    "als-train": Contender("-m benchmarks.peers.als train", "mllib"),
    "als-score": Contender("-m benchmarks.peers.als score", "mllib", model_from="als-train"),
    "item-knn": Contender("-m benchmarks.peers.item_knn", "replay"),
    "sasrec": Contender("-m benchmarks.peers.sasrec", "rectools"),
    "sasrec-unpadded": Contender("-m benchmarks.peers.sasrec --skip-padding", "rectools"),
    "sasrec-nights": Contender("-m benchmarks.peers.sasrec_nights", "rectools", replays=True),
}
RIVALS = {
    "moocrec": ["sasrec", "sasrec-unpadded", "earlier", "nights"],
    "cluster-cf": ["als", "item-knn"],
    "score": ["als-score"],
    "nights": ["sasrec-nights"],
}


def running_order(chosen: list[str]) -> list[str]:
    """The chosen contenders, after those that train their models."""
    needed = {*chosen, *(CONTENDERS[name].model_from for name in chosen)}
    return [name for name in CONTENDERS if name in needed]


def program(name: str, cache: Path, earlier: Path | None = None) -> list[str]:
    """What to start, after installing the peer if need be. Ours run as if this environment were activated.

    `earlier` is another checkout, which the contender of that name runs in this environment.
    """
    contender, folder = CONTENDERS[name], Path(sys.executable).parent
    if contender.environment:
        return [str(python_of(contender.environment, cache))]
    activated = ["env", f"PATH={folder}:{os.environ['PATH']}", "SPARK_LOCAL_IP=127.0.0.1"]
    if contender.program == "earlier":
        return ["env", f"--chdir={earlier}", *activated, f"PYTHONPATH={earlier}", "moocrec"]
    return [*activated, contender.program]


def arguments(name: str, case: Case, outputs: Path, sasrec_epochs: int, horizon: str | None = None) -> list[str]:
    contender = CONTENDERS[name]
    ours = contender.environment is None
    words = [*contender.arguments.split(), *case.arguments("interactions", "learners")]
    if name != "check":
        words += [f"--output={outputs / name}"]
    if ours or contender.replays:
        words += case.arguments("courses")
    if contender.replays:
        words += case.arguments("truth")
    if horizon and contender.takes_horizon:
        words += [f"--horizon={horizon}"]
    if contender.model_from:
        words += ["--from" if ours else "--model", str(outputs / contender.model_from)]
    if contender.environment == "rectools":
        words += [f"--epochs={sasrec_epochs}"]
    return words
