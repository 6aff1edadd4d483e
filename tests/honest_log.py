"""Builds logs as an honest server and custodian would, with no database.

    log = HonestLog().opened()
    log.admit("a")
    log.score("a", 0.7)
    export = log.export()

It checks nothing, so it also builds the logs of a dishonest operator: see `add` and `records`.
"""

from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from msgspec.structs import replace

from emma.errors import Violation
from emma.ledger import checkpoints, entries, export, receipts, tree
from emma.ledger.board import BoardRow
from emma.ledger.events import Statement, attempts, governance, registrations, releases
from emma.ledger.replay import LogState
from emma.ledger.signing import SigningKey, canonical
from emma.secret import salted_digest
from emma.spec import Spec, Task, TaskKind
from emma.stats.figures import Figure
from emma.terms import SplitPlan, Terms

ORIGIN = "bench.example.org/digits"
LOG_SEED = b"l" * 32
LOG_KEY = SigningKey(LOG_SEED)
STEWARD_KEY = SigningKey(b"s" * 32)
OPERATOR_KEY = SigningKey(b"o" * 32)
SALT = b"salt" * 4


def figure(score):
    return Figure(score, (round(score - 0.02, 3), round(score + 0.02, 3)), 0.01, 0.005)


def digest(attempt):
    return salted_digest(SALT, attempt.encode())


class HonestLog:
    def __init__(self, per_day=5, budget=100, start=datetime(2026, 3, 1, tzinfo=UTC)):
        self.records = []  # entries, renumbered whenever they are stored
        self.now = start
        self.release = self.custodian = None
        self.cosigned = []
        self._numbers = count(1)
        self._ranked = {}
        self.add(governance.BenchmarkCreated("digits"))
        self.add(governance.PolicyChanged(per_day, budget))

    def add(self, event, actor=None, key=None):
        """Append an event, signed by the custodian if it is a statement. Returns its index."""
        self.wait(seconds=1)
        signature = (key or self.custodian).sign(event) if isinstance(event, Statement) else None
        index = len(self.records)
        self.records.append(entries.LogEntry(1, index, self.now, event, actor, signature))
        return index

    def wait(self, **span):
        self.now += timedelta(**span)

    def sealed(
        self, custody="steward", ranking_looks=5, part_rows=(250, 250, 500), metric="accuracy"
    ):
        number = 1 + len(self.find(releases.ReleaseDrafted))
        self.release, self._ranked = f"r{number}", {}
        self.custodian = STEWARD_KEY if custody == "steward" else OPERATOR_KEY
        spec = Spec((Task("label", TaskKind.CLASS, metric),))
        self.add(releases.ReleaseDrafted(self.release, number, custody))
        self.add(
            releases.ReleaseSealed(
                release=self.release,
                signing_key=self.custodian.public,
                encryption_key="",
                terms=Terms(
                    spec, SplitPlan(*(n / sum(part_rows) for n in part_rows)), ranking_looks
                ),
                commitment=digest("labels"),
                ids_digest=digest("ids"),
                rows=sum(part_rows),
                part_rows=part_rows,
            )
        )
        return self

    def unseal(self):
        self.add(releases.OpeningRequested(self.release))
        self.add(releases.ReleaseOpened(self.release))
        return self

    def opened(self, **terms):
        return self.sealed(**terms).unseal()

    def admit(self, *teams, **marks):
        for team in teams:
            self.add(governance.TeamEntered(team, **marks), "operator")
        return self

    def register(self, team):
        name = f"reg{next(self._numbers)}"
        self.add(registrations.Registered(name, self.release, team, digest(name)), "author")
        return name

    def approve(self, name, actor="steward"):
        self.add(registrations.RegistrationDecided(name, digest(name), approved=True), actor)

    def confirm(self, name, key=None):
        self.add(registrations.SignOffConfirmed(self.release, name, digest(name)), key=key)

    def signed_off(self, team):
        name = self.register(team)
        self.approve(name)
        self.confirm(name)
        return name

    def accept(self, team, registration=None):
        name = f"a{next(self._numbers)}"
        event = attempts.AttemptAccepted(
            self.release, team, name, digest(name), digest("provenance"), registration
        )
        self.add(event, f"member-of-{team}")
        return name

    def judge(self, attempt, score=0.7, refusal=None, spent=None):
        spent = refusal is None if spent is None else spent
        shown = None if refusal else figure(score)
        self.add(
            attempts.AttemptJudged(
                self.release, attempt, digest(attempt), "1", spent, shown, refusal
            )
        )

    def rank(self, team, attempt, score=0.7, looks=None):
        looks = self._ranked[team] = looks or self._ranked.get(team, 0) + 1
        shown = figure(score)
        self.add(attempts.AttemptRanked(self.release, team, attempt, looks, shown, attempt, shown))

    def score(self, team, score=0.7, registration=None):
        """A whole attempt, which is ranked if it is the team's first."""
        attempt = self.accept(team, registration)
        self.judge(attempt, score)
        if team not in self._ranked:
            self.rank(team, attempt, score)
        return attempt

    def promote(self, team, attempt, score=0.7):
        self.add(attempts.PromotionRequested(self.release, attempt))
        self.rank(team, attempt, score)

    def close(self, **finals):
        """Close the release, given each team's final attempt."""
        self.add(releases.ClosingRequested(self.release))
        for team, attempt in finals.items():
            self.add(attempts.FinalScored(self.release, team, attempt, figure(0.69)))
        self.add(releases.ReleaseClosed(self.release, len(finals)))

    def find(self, kind):
        return [at for at, entry in enumerate(self.records) if isinstance(entry.event, kind)]

    def edit(self, index, **changes):
        """Change an event, and leave its custodian's signature as it was."""
        entry = self.records[index]
        self.records[index] = replace(entry, event=replace(entry.event, **changes))

    def stored(self):
        return [canonical(replace(entry, index=at)) for at, entry in enumerate(self.records)]

    def replay(self):
        state = LogState()
        for data in self.stored():
            state.feed(data)
        return state

    def checkpoint(self, key=LOG_KEY):
        frontier = tree.Frontier()
        for data in self.stored():
            frontier.append(data)
        return checkpoints.sign(checkpoints.Checkpoint(ORIGIN, frontier.size, frontier.root()), key)

    def cosign(self):
        self.cosigned = [checkpoints.cosign(self.checkpoint(), STEWARD_KEY)]

    def board(self):
        """Each team's latest row, for a log with no merges."""
        rows, senders, looks, ranked = {}, {}, {}, {}
        for index, entry in enumerate(self.records):
            match event := entry.event:
                case attempts.AttemptAccepted():
                    senders[event.attempt] = (event.release, event.team)
                case attempts.AttemptJudged(refusal=None) if event.attempt in senders:
                    looks[senders[event.attempt]] = looks.get(senders[event.attempt], 0) + 1
                case attempts.AttemptRanked():
                    ranked[event.release, event.team] = event.ranking_looks
                    rows[event.release, event.team] = ("board", event.board, index)
                case attempts.FinalScored():
                    rows[event.release, event.team] = ("test", event.figure, index)
        return [
            BoardRow(
                *key,
                f"Team {key[1]}",
                kind,
                shown.score,
                shown.interval,
                looks.get(key, 0),
                ranked.get(key, 0),
                index,
            )
            for key, (kind, shown, index) in rows.items()
        ]

    def export(self, rows=None, stamps=(), key=LOG_KEY):
        rows = self.board() if rows is None else rows
        note = self.checkpoint(key)
        return b"".join(export.write(key, note, self.stored(), rows, self.cosigned, stamps))

    def receipt(self, index, openings=()):
        frontier, stored = tree.Frontier(), self.stored()
        hashes = dict(enumerate(map(frontier.append, stored)))
        proof = tree.inclusion_proof(index, len(stored), lambda _: hashes)
        return receipts.issue(LOG_KEY, self.checkpoint(), stored[index], proof, openings)


def contest():
    """An open release under steward custody: two rivals and the operator's own team."""
    log = HonestLog().sealed().admit("a", "b").admit("house", operator_team=True)
    registration = log.signed_off("house")
    log.unseal()
    log.score("a", 0.7)
    log.score("b", 0.8)
    log.score("house", 0.6, registration)
    log.promote("a", log.score("a", 0.75), 0.74)
    log.cosign()
    return log


def assert_last_entry_breaks(log, rule):
    """The replay accepts all but the last entry, which is then taken back."""
    with pytest.raises(Violation, match=rule) as caught:
        log.replay()
    assert caught.value.index == log.records.pop().index
