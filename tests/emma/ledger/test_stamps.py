from datetime import UTC, datetime, timedelta
from io import BytesIO

import pytest
from cryptography import x509

from emma.errors import Unverified
from emma.ledger import checkpoints, stamps
from emma.ledger.export import ExportedStamp
from emma.ledger.files import verify_file
from emma.ledger.report import Pins
from tests.honest_log import HonestLog
from tests.local_servers import Authority, serving


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


def stamp(log, answer, now=None):
    head = checkpoints.parse(log.checkpoint())
    with serving(answer) as url:
        return ExportedStamp(head.size, stamps.request(head, url, now or datetime.now(UTC)))


def verify(log, stamps, authority):
    roots = x509.load_pem_x509_certificates(authority.root.read_bytes())
    return verify_file(BytesIO(log.export(stamps=stamps)), Pins(stamp_roots=tuple(roots)))


def test_a_stamp_verifies_only_against_its_authority_and_its_log(authority, tmp_path):
    log = HonestLog(start=datetime.now(UTC))
    stamped = [stamp(log, authority.answer)]
    report = verify(log.admit("a"), stamped, authority)
    assert report.stamped == 2
    assert abs(report.stamped_at - datetime.now(UTC)) < timedelta(minutes=5)
    with pytest.raises(Unverified, match="is not valid"):
        verify(log, stamped, Authority(tmp_path))
    with pytest.raises(Unverified, match="for another log"):
        verify(HonestLog(), stamped, authority)
    with pytest.raises(Unverified, match="has no stamp"):
        verify(log, [], authority)


@pytest.mark.parametrize(("hours", "cause"), [(-1, "Entry 2: it is back-dated"), (1, "Entry 1")])
def test_a_stamp_exposes_an_entry_with_a_false_time(authority, hours, cause):
    log = HonestLog(start=datetime.now(UTC) + timedelta(hours=hours))
    stamped = [stamp(log, authority.answer)]
    with pytest.raises(Unverified, match=cause):
        verify(log.admit("a"), stamped, authority)


def test_an_old_or_broken_answer_or_a_wrong_clock_gives_no_stamp(authority):
    log = HonestLog()
    old = stamp(log, authority.answer).response
    with pytest.raises(Unverified, match="another request"):
        stamp(log, lambda *_: (200, {}, old))
    with pytest.raises(Unverified, match="is not valid"):
        stamp(log, lambda *_: (200, {}, b"<html>"))
    with pytest.raises(Unverified, match="clock"):
        stamp(log, authority.answer, now=log.now)


def test_a_corrupt_reply_is_not_kept_and_one_that_was_spoils_no_other(authority):
    def flip(response, place):
        return response[:place] + bytes([response[place] ^ 1]) + response[place + 1 :]

    log = HonestLog(start=datetime.now(UTC))
    good = stamp(log, authority.answer)
    signer = authority.openssl("x509 -in signer.pem -outform der")
    for place in lambda r: len(r) - 3, lambda r: r.index(signer) + len(signer) - 3:

        def corrupt(*sent, place=place):
            response = authority.answer(*sent)[2]
            return 200, {}, flip(response, place(response))

        with pytest.raises(Unverified):
            stamp(log, corrupt)
    kept = ExportedStamp(good.size, flip(good.response, len(good.response) - 3))
    report = verify(log.admit("a"), [kept, stamp(log, authority.answer)], authority)
    assert (report.stamped, "do not count: 1" in str(report.notices)) == (3, True)
