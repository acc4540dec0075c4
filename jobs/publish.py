"""Publish the tables of an output to the catalog or a database: `moocrec publish` under spark-submit."""

import sys

from moocrec_spark.cli import main

if __name__ == "__main__":
    main(["publish", *sys.argv[1:]])
