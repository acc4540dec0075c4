"""Say whether the published lists changed what learners did: `moocrec measure` under spark-submit."""

import sys

from moocrec_spark.cli import main

if __name__ == "__main__":
    main(["measure", *sys.argv[1:]])
