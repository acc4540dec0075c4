"""Turns files, databases' tables and DataFrames into validated tables. `read.read_tables` is the way in.

Every table takes the same three steps. `source` opens it as rows of text cells, whatever its format. A `Reader` parses
the cells that are needed and gives each row an outcome. The `Audit` counts the outcomes, and stops the run or records
what was left out. `events`, `courses`, `learners` and `side_tables` say which columns each table has.
"""
