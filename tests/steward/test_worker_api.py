"""The server takes from the worker only what is signed, and what the log's rules allow."""

import msgspec
import pytest
from msgspec.structs import replace

from apps.benchmarks.services.releases import open_release
from emma.custody.statements import Concerns, Judgement, PublishedFiles, Signed, files_digest
from emma.ledger.events.attempts import AttemptJudged, AttemptRanked
from emma.ledger.events.releases import ReleaseClosed, ReleaseOpened, SecretPublished
from emma.ledger.signing import SigningKey
from emma.steward.messages import Batch, Closed, Declined, Judged, Opened, Stated
from tests import world

BASE = "/api/v1/benchmarks/pets/steward"
NOBODY = "00000000-0000-4000-8000-000000000000"


def refusal_of(pair, answer, after=0):
    return pair.do(lambda steward: steward.remote.answer(Batch(after, (answer,))).refusals[0])


def sign(pair, statement):
    return pair.do(lambda steward: steward.sign(statement))


def test_only_the_benchmarks_steward_gets_in(pair, ada):
    pair.draft()
    calls = [("get", "log"), ("get", f"parcels/{NOBODY}"), ("get", f"subjects/{NOBODY}")]
    calls += [("post", "answers"), ("post", "presence")]
    for user, status in [(None, 401), (ada, 403), (pair.operator, 403)]:
        client = world.api(user)
        assert {getattr(client, verb)(f"{BASE}/{to}/").status_code for verb, to in calls} == {
            status
        }


def test_a_steward_gets_nothing_of_another_benchmark(pair, ada):
    pair.draft()
    other = world.sealed("other")
    record = world.register(ada, other, embargoed=True)
    attempt = world.submit(ada, open_release(other), world.predictions(1))
    assert world.api(pair.user).get(f"{BASE}/parcels/{attempt.uid}/").content == b""
    assert b"SGD" not in world.api(pair.user).get(f"{BASE}/subjects/{record.uid}/").content


def test_unreadable_messages_are_refused_by_name(pair):
    pair.draft()
    client = world.api(pair.user)
    bodies = [b"", b"\xc1", b"\x91" * 100_000, msgspec.msgpack.encode({"cosigned": ["x", "y"]})]
    for to in ("answers", "presence"):
        for body in bodies:
            reply = client.generic("POST", f"{BASE}/{to}/", body, "application/vnd.msgpack")
            assert (reply.status_code, reply.json()["reason"]) == (422, "schema")
    assert client.get(f"{BASE}/log/?start=-1").status_code == 422
    assert client.get(f"{BASE}/log/?start={10**30}").status_code == 200


def test_answers_that_are_unsigned_or_against_the_rules_change_nothing(pair, ada):
    pair.open()
    pair.score(ada, 1)
    scored, waiting = pair.score(ada, 2), pair.send(ada, 3)
    release, team, attempt = str(pair.release.uid), str(scored.entrant.uid), str(scored.uid)
    none = Concerns(b"salt")
    verdict = AttemptJudged(release, str(waiting.uid), waiting.digest, "1", True)
    verdict = replace(verdict, concerns_digest=none.digest)
    wrong = {
        "not signed": Judged(Judgement(Signed(verdict, SigningKey(bytes(32)).sign(verdict)), none)),
        "not the concerns": Judged(Judgement(sign(pair, verdict), Concerns(b"other"))),
        "not those that": Judged(Judgement(sign(pair, replace(verdict, digest="x")), none)),
        "no such attempt": Judged(Judgement(sign(pair, replace(verdict, attempt=NOBODY)), none)),
        "no such release": Judged(Judgement(sign(pair, replace(verdict, release=NOBODY)), none)),
        "already has an outcome": Stated(sign(pair, Declined(release, attempt, False, "No."))),
        "never promoted": Stated(sign(pair, AttemptRanked(release, team, attempt, 2))),
        "not closing": Closed((), sign(pair, ReleaseClosed(release, 0))),
        "not closed": Stated(sign(pair, SecretPublished(release, "00"))),
    }
    before = world.replay(pair.benchmark).size, list(pair.release.attempts.values())
    for cause, answer in wrong.items():
        assert cause in refusal_of(pair, answer)
    assert (world.replay(pair.benchmark).size, list(pair.release.attempts.values())) == before
    pair.work()
    assert pair.release.attempts.filter(status="scored").count() == 3


@pytest.mark.parametrize(("name", "digest"), [("a.csv", "other"), ("../a", None), ("..", None)])
def test_an_opening_publishes_only_the_signed_files_under_plain_names(pair, name, digest):
    pair.seal()
    open_release(pair.release)
    files = {name: b"content"}
    signed = sign(pair, ReleaseOpened(str(pair.release.uid), digest or files_digest(files)))
    assert refusal_of(pair, Opened(PublishedFiles(signed, files)))
    assert (pair.release.stage, pair.release.files) == ("opening", {})


def test_a_batch_that_arrives_twice_is_recorded_once(pair, ada):
    pair.meddle = lambda request, forward: forward(request) and forward(request)
    pair.open()
    pair.score(ada, 1)
    types = list(pair.benchmark.log.entries.values_list("type", flat=True))
    assert len(types) - len(set(types)) == 1  # the two roles
    assert pair.release.rows.get().looks == 1


def test_a_token_alone_reads_a_registration_only_once_it_is_signed_off_at_the_desk(pair, ada):
    pair.seal()
    record = world.register(ada, pair.release, embargoed=True)
    path = f"{BASE}/subjects/{record.uid}/"
    assert b"SGD" not in world.api(pair.user).get(path).content
    world.approve(record, pair.user)
    assert b"SGD" in world.api(pair.user).get(path).content
