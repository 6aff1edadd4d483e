from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emma.errors import Unverified
from emma.ledger import entries
from emma.ledger.events import Statement
from emma.ledger.events.attempts import FinalScored
from emma.ledger.events.governance import TeamEntered
from emma.ledger.signing import signed_json
from emma.stats.figures import Figure
from tests.honest_log import STEWARD_KEY

NOW = datetime(2026, 3, 1, tzinfo=UTC)


def test_an_entry_is_stored_as_canonical_json():
    assert entries.encode(entries.LogEntry(1, 4, NOW, TeamEntered("é"), "u")).decode() == (
        '{"actor":"u","event":{"team":"é","type":"team.admitted"},'
        '"index":4,"time":"2026-03-01T00:00:00Z","version":1}'
    )


@given(st.text(), st.floats(allow_nan=False, allow_infinity=False))
def test_a_statement_comes_back_whole_and_its_stored_bytes_carry_the_signature(team, score):
    event = FinalScored("r", team, "a", Figure(score, (score, 1e20), 1.0, 1e-7))
    entry = entries.LogEntry(1, 0, NOW, event, signature=STEWARD_KEY.sign(event))
    decoded, stored = entries.decode_signed(entries.encode(entry))
    assert decoded == entry
    assert signed_json(STEWARD_KEY.public, stored, entry.signature)


def test_every_statement_names_the_release_whose_key_signs_it():
    statements = [kind for kind in entries.EVENTS if issubclass(kind, Statement)]
    assert FinalScored in statements
    assert all("release" in kind.__struct_fields__ for kind in statements)


def test_what_could_never_be_verified_is_not_stored():
    with pytest.raises(ValueError, match="statements are signed"):
        entries.encode(entries.LogEntry(1, 0, NOW, FinalScored("r", "t", "a")))
    with pytest.raises(Unverified, match="Expected `str`"):
        entries.encode(entries.LogEntry(1, 0, NOW, TeamEntered(7)))


def test_an_entry_of_a_later_format_says_so():
    with pytest.raises(Unverified, match="has format 2"):
        entries.encode(entries.LogEntry(2, 0, NOW, TeamEntered("t")))
