"""Time moocrec and its peers as whole processes, from files in to table written, one at a time on every core."""

import json
import math
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import contenders
from benchmarks.accuracy import ndcg, nightly_ndcg
from benchmarks.cases import Case, generated_case
from benchmarks.peers import EPOCHS
from benchmarks.results import Result, ratios, save
from benchmarks.timing import Timing, time_process


def parse() -> Namespace:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "moocrec-benchmarks"
    names = list(contenders.CONTENDERS)
    parser = ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("folders", nargs="*", type=Path, help="each has interactions.csv; perhaps courses, learners and truth.csv")
    add("--generate", nargs="+", type=int, default=[], metavar="LEARNERS", help="generated cases, as in 100000 1000000")
    add("--courses", type=int, default=10_000, help="in the generated cases (%(default)s)")
    add("--only", nargs="+", choices=names, default=names, metavar="NAME", help=f"some of: {' '.join(names)}")
    add(
        "--sasrec-epochs",
        type=int,
        choices=range(1, EPOCHS + 1),
        metavar="N",
        help=f"project SASRec's time from N of its epochs (all {EPOCHS}, or 1 on generated cases)",
    )
    add("--horizon", metavar="DAYS|next", help="for moocrec's single lists: next, if the truth is last courses")
    add("--earlier", type=Path, metavar="CHECKOUT", help="another commit of moocrec, to time as `earlier`")
    add("--time-limit", type=float, default=math.inf, metavar="SECONDS", help="stop any contender after this long")
    add("--output", type=Path, default=Path("out/benchmarks"), help="gets a dated folder of results (%(default)s)")
    add("--cache", type=Path, default=cache, help="holds the peers' environments (%(default)s)")
    options = parser.parse_args()
    if not options.folders and not options.generate:
        parser.error("give a data folder, or --generate")
    for folder in options.folders:
        if not Case(folder).table("interactions"):
            parser.error(f"{folder} has no interactions.csv or interactions.parquet")
    return options


def race(case: Case, programs: dict[str, list[str]], options: Namespace, logs: Path) -> Iterator[Result]:
    epochs = options.sasrec_epochs or (1 if case.generated else EPOCHS)
    with TemporaryDirectory() as scratch:
        outputs = Path(scratch)
        for name, program in programs.items():
            if contenders.CONTENDERS[name].replays and not case.has_nights():
                continue
            command = [*program, *contenders.arguments(name, case, outputs, epochs, options.horizon)]
            timing = time_process(command, logs / f"{case.folder.name}.{name}.log", options.time_limit)
            yield judge(case, name, timing, outputs / name)


def judge(case: Case, name: str, timing: Timing, output: Path) -> Result:
    """A model whose training was cut short gets a projected time and no NDCG."""
    projection, table, truth = output / "projection.json", output / "recommendations", case.table("truth")
    left = json.loads(projection.read_text())["seconds_left"] if projection.exists() else 0
    quality = round(ndcg(table, truth), 4) if timing.status == 0 and truth and table.exists() and not left else None
    projected = round(timing.seconds + left, 1) if left else None
    nightly = nightly_ndcg(output / "lists", truth) if truth and (output / "lists").exists() else None
    return Result(case.folder.name, case.generated, name, timing, projected, quality, nightly)


def main() -> None:
    options = parse()
    names = [name for name in contenders.running_order(options.only) if name != "earlier" or options.earlier]
    earlier = options.earlier and options.earlier.resolve()
    print(f"Preparing the data, and the peers in {options.cache}", flush=True)
    programs = {name: contenders.program(name, options.cache.resolve(), earlier) for name in names}
    folder = options.output / f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
    folder.mkdir(parents=True)
    results: list[Result] = []
    with TemporaryDirectory() as scratch:
        cases = [Case(path.resolve()) for path in options.folders]
        cases += [generated_case(size, options.courses, Path(scratch)) for size in sorted(set(options.generate))]
        for case in cases:
            print(f"\n{case.folder.name}", flush=True)
            for result in race(case, programs, options, folder):
                print(f"  {result}", flush=True)
                results.append(result)
                save(results, folder / "results.json")  # as it goes, since a whole race can take hours
    print("", *ratios(results), f"Results and logs are in {folder}", sep="\n")
    sys.exit(any(result.failed for result in results))


if __name__ == "__main__":
    main()
