"""Delete old outputs: `moocrec prune` under spark-submit."""

import sys

from moocrec_spark.cli import main

if __name__ == "__main__":
    main(["prune", *sys.argv[1:]])
