"""Each peer as a program from files to a table. They run in their own environments, without moocrec.

As with moocrec, everyone in either table gets TOP courses, none already taken. Popular courses fill short lists.
"""

from argparse import ArgumentParser
from pathlib import Path

TOP = 10
EPOCHS = 20
"""SASRec's."""
POPULAR_COURSES = 200


def arguments() -> ArgumentParser:
    parser = ArgumentParser()
    parser.add_argument("--interactions", type=Path, required=True)
    parser.add_argument("--learners", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    return parser
