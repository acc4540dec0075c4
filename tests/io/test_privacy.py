"""What is known about a person stays out of messages, rejected rows and stored settings."""

import pytest

from moocrec_spark.config import load_config
from moocrec_spark.config.inputs import Input
from moocrec_spark.core.errors import InputError

LOG = "learner_id,course_id\n1,a\n2,b\n"
# Row 2's extra cell moves its password under `is_staff`, which is used.
USERS = (
    "id\tname\temail\tpassword\tis_staff\r\n1\tA\ta@example.org\tsecret\t0\r\n\r\n2\tB\tÉ\tb@example.org\tsecret\t0\r\n"
)
STAFF = {"learners": {"drop": {"is_staff": ["1"]}}}


def test_a_ragged_row_is_known_only_by_its_place(read):
    with pytest.raises(InputError, match=r"more or fewer cells than the header, such as line 4\. To leave"):
        read(LOG, None, USERS, STAFF)
    tables = read(LOG, None, USERS, STAFF | {"tolerated_share": 0.5})
    assert [(row.value, row.row) for row in tables.rejected.collect()] == [("line 4", '{"id":"2"}')]
    assert (tables.learners_table_removes, tables.learners_table_opts_out) == (True, False)


@pytest.mark.parametrize("users", [USERS.replace("id", "number", 1), "1,a@example.org,pbkdf2$1$secret\n"])
def test_no_row_is_shown_in_place_of_a_header(read, users):
    with pytest.raises(InputError, match="has no column") as refusal:
        read(users)
    assert "secret" not in str(refusal.value)
    assert "@" not in str(refusal.value)


def test_personal_filters_are_withheld_and_asked_for_again(read):
    filters = {"email": ["b@example.org"], "handle": ["jsmith"], "role": ["staff"], "is_test": ["1"]}
    settings = {"learners": {"drop": filters}}
    users = "learner_id,email,handle,role,is_test,opted_out\n1,,,,,\n2,b@example.org,,,,\n"
    tables = read(LOG, None, users, settings)
    assert tables.reports[1].dropped == {"email is in the drop filter": 1}
    assert tables.learners_table_opts_out
    stored = Input(**settings).shareable()
    assert stored.learners.drop == filters | {"email": ["<withheld>"], "handle": ["<withheld>"]}
    with pytest.raises(InputError, match=r"input\.learners\.drop\.email could name people.*again"):
        read(LOG, None, users, stored.model_dump())


@pytest.mark.parametrize("preset", ["openedx", "moodle", "canvas"])
def test_the_presets_filters_are_stored_whole(preset):
    settings = load_config(preset)
    assert settings.shareable() == settings
