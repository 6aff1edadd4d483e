import pytest

from emma.errors import BadInput, Unverified
from emma.ledger import checkpoints
from tests.honest_log import LOG_KEY, ORIGIN, STEWARD_KEY

HEAD = checkpoints.Checkpoint(ORIGIN, 7, bytes(range(32)))
NOTE = checkpoints.sign(HEAD, LOG_KEY)


def test_a_cosigned_note_carries_both_signatures_once():
    note = checkpoints.cosign(checkpoints.cosign(NOTE, STEWARD_KEY), STEWARD_KEY)
    assert checkpoints.verified(note, LOG_KEY.public) == HEAD
    assert note == NOTE + checkpoints.cosignature(note, STEWARD_KEY.public)


def test_the_logs_signature_is_no_cosignature():
    assert checkpoints.cosignature(NOTE, LOG_KEY.public) is None


@pytest.mark.parametrize(
    "note",
    [
        NOTE.replace("\n7\n", "\n8\n"),
        NOTE.replace("\n7\n", "\n07\n"),
        NOTE.replace("digits", "other"),
        checkpoints.sign(HEAD, STEWARD_KEY),
        HEAD.text + "\n",
        NOTE[:-10] + "\n",
        "",
    ],
)
def test_a_changed_note_is_refused(note):
    with pytest.raises(Unverified):
        checkpoints.verified(note, LOG_KEY.public)


def test_a_key_is_read_in_either_form_and_a_mistyped_one_is_refused():
    named = checkpoints.verifier_key(ORIGIN, LOG_KEY.public)
    assert checkpoints.public_key(f" {named}\n") == checkpoints.public_key(LOG_KEY.public)
    for typo in (named[:-1], named.replace("digits", "digit"), LOG_KEY.public[1:], ""):
        with pytest.raises(BadInput, match="not a public key"):
            checkpoints.public_key(typo)
