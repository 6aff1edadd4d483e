import json
from io import BytesIO
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emma.errors import BadInput, Unverified
from emma.ledger import files, receipts
from emma.ledger.digests import Opening
from emma.ledger.events.attempts import AttemptAccepted, AttemptJudged
from emma.ledger.report import Pins
from tests.honest_log import LOG_KEY, OPERATOR_KEY, SALT, STEWARD_KEY, contest

FROZEN = Path(__file__).parents[2] / "frozen"
LOG = contest()
EXPORT = LOG.export()
ACCEPTED, JUDGED = LOG.find(AttemptAccepted)[0], LOG.find(AttemptJudged)[0]
OPENING = Opening("digest", SALT, LOG.records[ACCEPTED].event.attempt.encode())
RECEIPT = msgspec.json.encode(LOG.receipt(ACCEPTED, [OPENING]))


def verify(data, **pins):
    data = data if isinstance(data, bytes) else msgspec.json.encode(data)
    return files.verify_file(BytesIO(data), Pins(**pins))


def test_files_of_format_1_still_verify():
    pins = {"log_key": LOG_KEY.public, "steward_keys": (STEWARD_KEY.public,)}
    receipt = verify((FROZEN / "receipt-1.json").read_bytes(), **pins)
    export = verify((FROZEN / "export-1.jsonl").read_bytes(), since=(receipt.checkpoint,), **pins)
    assert (receipt.opened, export.extends) == (["digest"], [25])
    assert (export.counts["rows"], export.counts["stamps"]) == (3, 1)


@pytest.mark.parametrize(
    "saved",
    [EXPORT.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + EXPORT, EXPORT.rstrip(), EXPORT + b"\n\n"],
    ids=["crlf", "bom", "no final newline", "blank lines"],
)
def test_an_export_verifies_as_editors_save_it(saved):
    assert verify(saved) == verify(EXPORT)


def test_a_receipt_verifies_however_it_is_formatted():
    pretty = json.dumps(json.loads(RECEIPT), indent=2, sort_keys=True).encode()
    assert verify(pretty) == verify(RECEIPT)
    assert verify(pretty).entry == LOG.records[ACCEPTED]


def test_an_export_with_any_line_lost_repeated_or_cut_off_fails():
    lines = EXPORT.splitlines(keepends=True)
    for at in range(len(lines)):
        for kept in (
            lines[:at] + lines[at + 1 :],
            lines[: at + 1] + lines[at:],
            [*lines[:at], lines[at][:40]],
        ):
            with pytest.raises(Unverified):
                verify(b"".join(kept))


@settings(max_examples=300)
@given(st.sampled_from([EXPORT, RECEIPT]), st.randoms(use_true_random=True))
def test_a_file_with_any_byte_changed_fails(data, random):
    at = random.randrange(len(b'{"format":"emma-receipt"'), len(data) - 5)
    with pytest.raises(Unverified):
        verify(data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :])


def test_a_renamed_team_fails_though_names_are_not_in_the_log():
    with pytest.raises(Unverified, match="changed after it was signed"):
        verify(EXPORT.replace(b"Team b", b"Team c"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "neither"),
        (b"id,prediction\n1,0\n", "neither"),
        (b'{"detail": "Not found."}', "neither"),
        (bytes(range(256)), "neither"),
        (b"[" * 100_000, "neither"),
        (b"x" * (files.MAX_BYTES + 1), "longer than 16 MiB"),
        (EXPORT.decode().encode("utf-16"), "UTF-16"),
    ],
    ids=range(7),
)
def test_anything_else_is_bad_input(data, cause):
    with pytest.raises(BadInput, match=cause):
        verify(data)


def test_a_receipt_for_an_entry_that_is_not_in_the_log_fails():
    honest = LOG.receipt(ACCEPTED)
    other = honest.entry.replace('"team":"a"', '"team":"b"').encode()
    with pytest.raises(Unverified, match="proof does not lead"):
        verify(receipts.issue(LOG_KEY, honest.checkpoint, other, honest.proof, ()))


def test_a_receipt_opens_only_to_what_was_logged():
    assert verify(RECEIPT).opened == ["digest"]
    assert verify(LOG.receipt(ACCEPTED, [Opening("digest", SALT)])).opened == []
    with pytest.raises(Unverified, match="not what was logged"):
        verify(LOG.receipt(ACCEPTED, [Opening("digest", SALT, b"other")]))


def test_a_receipt_for_a_score_is_held_to_the_stewards_key():
    assert (
        verify(
            LOG.receipt(JUDGED), log_key=LOG_KEY.public, steward_keys=(STEWARD_KEY.public,)
        ).notices
        == []
    )
    with pytest.raises(Unverified, match="pinned steward key"):
        verify(LOG.receipt(JUDGED), steward_keys=(OPERATOR_KEY.public,))


def test_an_older_checkpoint_is_read_from_whatever_was_kept():
    note = LOG.checkpoint()
    pasted = note.strip().replace("\n", "\r\n").encode()
    for kept in (note.encode(), pasted, RECEIPT, EXPORT, json.dumps({"checkpoint": note}).encode()):
        assert files.read_checkpoint(BytesIO(kept)) == note
    with pytest.raises(BadInput, match="not a checkpoint"):
        files.read_checkpoint(BytesIO(b"hello"))
