from io import BytesIO

from apps.audit import selectors, services
from apps.audit.tasks import stamp_checkpoints
from emma.ledger.events.governance import TeamEntered
from emma.ledger.files import verify_file
from emma.ledger.report import Pins
from tests.local_servers import Authority, serving


def test_a_log_is_stamped_whenever_it_has_grown(log, honest, settings, tmp_path):
    authority, asked = Authority(tmp_path), []
    with serving(lambda *sent: asked.append(sent) or authority.answer(*sent)) as url:
        settings.EMMA_TIMESTAMP_URL = url
        stamp_checkpoints(), stamp_checkpoints()
        services.append(log, TeamEntered("c"))
        stamp_checkpoints(), stamp_checkpoints()
    report = verify_file(BytesIO(b"".join(selectors.export(log, honest.board))), Pins())
    assert (len(asked), report.counts["stamps"], report.stamped) == (2, 2, 26)

    (tmp_path / "text").write_text(selectors.tree_head(log).text)
    (tmp_path / "stamp").write_bytes(log.stamps.get(size=26).response)
    assert b"OK" in authority.openssl("ts -verify -data text -in stamp -CAfile root.pem")


def test_a_failing_authority_is_logged_and_leaves_no_stamp(log, settings, caplog):
    for status in (503, 200):
        with serving(lambda *_, status=status: (status, {}, b"busy")) as url:
            settings.EMMA_TIMESTAMP_URL = url
            stamp_checkpoints()
    assert not log.stamps.exists()
    assert "authority failed" in caplog.text
    assert "was not stamped" in caplog.text
