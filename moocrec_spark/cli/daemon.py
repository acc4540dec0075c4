"""Spark's Python daemon with the kernels loaded, so that each worker that it forks has them from the start."""

import sys
from pathlib import Path


def main() -> None:
    # Spark puts pyspark.zip first, which has no bytecode. The installed copy of the same code does.
    sys.path.sort(key=lambda entry: entry.startswith(sys.prefix) and Path(entry).is_file())
    import numpy as np
    import pyspark.worker  # noqa: F401
    from pyspark.daemon import manager

    import moocrec_spark.recommend.recommendations  # noqa: F401
    from moocrec_spark.core.top import best

    best(np.ones((1, 1)), np.ones((1, 1), bool), np.arange(1), 1)  # Numba starts with its first call
    manager()


if __name__ == "__main__":
    main()
