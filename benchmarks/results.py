"""Results and their ratios, as text for people and JSON for programs."""

import json
import os
import platform
from dataclasses import asdict, dataclass
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks.contenders import RIVALS
from benchmarks.environments import REQUIREMENTS
from benchmarks.timing import Timing


@dataclass(frozen=True)
class Result:
    case: str
    generated: bool
    contender: str
    timing: Timing
    projected_seconds: float | None = None
    """For the whole training, when only a part of it ran."""
    ndcg: float | None = None
    nightly_ndcg: dict[str, float] | None = None
    """By model, for a contender that replays nights."""

    @property
    def seconds(self) -> float:
        return self.projected_seconds or self.timing.seconds

    @property
    def failed(self) -> bool:
        return bool(self.timing.status)

    def __str__(self) -> str:
        timing = self.timing
        if self.failed:
            return f"{self.contender:16} failed with status {timing.status}; see its log"
        line = f"{self.contender:16}{self.seconds:9.1f} s{timing.peak_gb:7.2f} GB (driver {timing.driver_peak_gb:.2f})"
        if self.ndcg is not None:
            line += f"  NDCG@10 {self.ndcg:.4f}"
        if self.nightly_ndcg:
            line += "  nightly NDCG@10 " + ", ".join(f"{name} {each:.4f}" for name, each in self.nightly_ndcg.items())
        if self.projected_seconds:
            line += f"  projected from a run of {timing.seconds:.1f} s"
        return line + ("  stopped at the time limit" if timing.status is None else "")


@dataclass(frozen=True)
class Ratio:
    """`slower` took `times` as long as `base`."""

    slower: str
    base: str
    times: float
    basis: str

    def __str__(self) -> str:
        return f"{self.slower} takes {self.times:.2f} times as long as {self.base} ({self.basis})"


def ratios(results: list[Result]) -> list[Ratio]:
    """Each peer against moocrec on the same case, then each generated size against the one before it."""
    pairs = [
        (peer, ours)
        for ours in results
        for peer in results
        if peer.case == ours.case and peer.contender in RIVALS.get(ours.contender, [])
    ]
    for name in RIVALS:
        sizes = [result for result in results if result.generated and result.contender == name]
        pairs += [(larger, smaller) for smaller, larger in pairwise(sizes)]
    return [_ratio(slower, base) for slower, base in pairs if base.timing.status == 0 and not slower.failed]


def save(results: list[Result], path: Path) -> None:
    machine = {
        "platform": platform.platform(),
        "cores": len(os.sched_getaffinity(0)),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
    }
    document = {
        "moocrec": version("moocrec"),
        "peers": REQUIREMENTS,
        "machine": machine,
        "results": [asdict(result) for result in results],
        "ratios": [asdict(ratio) for ratio in ratios(results)],
    }
    path.write_text(json.dumps(document, indent=2) + "\n")


def _ratio(slower: Result, base: Result) -> Ratio:
    basis = "at least" if slower.timing.status is None else "projected" if slower.projected_seconds else "measured"
    names = (f"{result.contender} on {result.case}" for result in (slower, base))
    return Ratio(next(names), next(names), round(slower.seconds / base.seconds, 2), basis)
