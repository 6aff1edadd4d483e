import json
from io import BytesIO

import pytest

from apps.audit import selectors, services
from emma.errors import BadInput
from emma.ledger.events.governance import TeamEntered
from emma.ledger.files import verify_file
from emma.ledger.report import Pins
from tests.honest_log import LOG_KEY, STEWARD_KEY

PINS = Pins(LOG_KEY.public, (STEWARD_KEY.public,))


def test_an_export_is_the_log_as_it_stood_though_appends_go_on(log, honest, monkeypatch):
    monkeypatch.setattr(selectors, "_PAGE", 7)
    services.cosign(log, honest.cosigned[0], STEWARD_KEY.public)
    chunks = selectors.export(log, honest.board)
    services.append(log, TeamEntered("late"))
    assert b"".join(chunks).splitlines()[1:-1] == honest.export().splitlines()[1:-1]
    report = verify_file(BytesIO(b"".join(selectors.export(log, honest.board))), PINS)
    assert (report.size, report.cosigned, report.log_key) == (26, 25, selectors.log_key(log))


def test_a_score_that_lands_while_the_board_is_read_is_in_both_or_neither(log, honest):
    def board():
        if log.size == 25:
            honest.score("b")
            services.append_many(
                log, [(each.event, each.signature) for each in honest.records[25:]]
            )
        return honest.board()

    assert verify_file(BytesIO(b"".join(selectors.export(log, board))), Pins()).size == 27


def test_every_entry_has_a_receipt_in_three_queries(log, honest, django_assert_num_queries):
    for entry in log.entries.all():
        with django_assert_num_queries(3):
            receipt = json.dumps(selectors.receipt(entry)).encode()
        assert verify_file(BytesIO(receipt), PINS).entry == honest.records[entry.index]


def test_entries_come_as_stored_and_in_pages(log, honest):
    assert selectors.entries(log, 3, 4) == honest.stored()[3:7]
    assert selectors.entries(log, 24, 10**30) == honest.stored()[24:]
    assert selectors.entries(log, 10**30) == []


def test_no_proof_is_given_beyond_the_log(log):
    for arguments in ((26,), (-1,), (1, 26)):
        with pytest.raises(BadInput):
            selectors.inclusion_proof(log, *arguments)
