"""A sealed release that its custodian has loaded: it scores attempts and signs the results.

It counts nothing. The caller passes in the team's history: the server from its database, the
co-steward's worker from its journal. The same call always gives the same result, so a job can
safely run twice.
"""

import threading
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import TypeVar

from cachetools import LRUCache, cached
from msgspec.structs import replace

from emma import models
from emma.custody.collusion import CollusionMonitor
from emma.custody.predictions import AttemptPredictions
from emma.custody.publication import public_files
from emma.custody.statements import Judgement, PublishedFiles, Signed, files_digest
from emma.custody.storage import LostUpload, ReleaseStore, labels_folder
from emma.custody.vault import Vault
from emma.errors import Reason, Refusal
from emma.guard import PastAttempt
from emma.ledger.events import Statement
from emma.ledger.events.attempts import (
    AttemptAccepted,
    AttemptJudged,
    AttemptRanked,
    FinalScored,
    may_be_final,
)
from emma.ledger.events.releases import ReleaseOpened, ReleaseSealed
from emma.metrics import check_sealed_metrics
from emma.scoring import HoldoutScorer, Ranked, scorer_version
from emma.scoring.judging import UNDEFINED, audit_and_score
from emma.stats.figures import Comparison, Figure
from emma.terms import SplitPlan

S = TypeVar("S", bound=Statement)

_VECTORS_IN_MEMORY = 50_000

# These outcomes depend on the hidden inputs, so each spends an attempt and has a fixed text.
_MODEL_FAILED = {
    kind: Refusal(
        Reason.MODEL,
        f"{models.ModelFailed(kind)} Nothing more can be said without revealing them. "
        "The attempt is spent.",
    )
    for kind in models.FailureKind
}
_MODEL_TOO_CLOSE = Refusal(
    Reason.CONTEXT,
    "The query audit refused this model's predictions on the held-out inputs. Nothing more can be "
    "said without revealing them. The attempt is spent.",
)


class HeldRelease:
    def __init__(self, seal: ReleaseSealed, vault: Vault, store: ReleaseStore) -> None:
        self.seal, self.secret, self._store = seal, vault.secret, store
        check_sealed_metrics(vault.terms.spec)
        terms, labels = vault.terms, vault.load_rows(seal).labels
        self._with_inputs = partial(vault.load_rows, seal, features=True)
        self.scorer = HoldoutScorer(terms, labels, vault.parts, vault.secret, floor=vault.floor)
        # Code must not be given a reserve row before close, even one that has been dropped.
        self.predictions = AttemptPredictions(
            terms, store, self._with_inputs, self.secret, vault.sealed_parts
        )
        self.monitor = CollusionMonitor(terms.spec, vault.secret, store)
        memory: LRUCache[str, Ranked | None] = LRUCache(_VECTORS_IN_MEMORY)
        self._vectors = cached(memory, key=str, lock=threading.Lock())(self._read_vectors)

    def sign(self, statement: S) -> Signed[S]:
        return Signed(statement, self._store.keys.signer(self.seal.signing_key).sign(statement))

    def open(self) -> PublishedFiles:
        files = public_files(self._with_inputs(), self.seal)
        return PublishedFiles(
            self.sign(ReleaseOpened(self.seal.release, files_digest(files))), files
        )

    def judge(
        self,
        accepted: AttemptAccepted,
        at: datetime,
        history: Sequence[tuple[int, AttemptJudged]],
        *,
        appeal_upheld: bool = False,
    ) -> Judgement:
        """Run the query audit against the team's earlier attempts, then score for feedback.

        A late attempt is scored on the reserve in the same way.
        """
        attempt, late = accepted.attempt, accepted.late
        concerns, sketch, figure = self.monitor.no_concerns(attempt), b"", None
        try:
            predictions = self.predictions.produce_and_keep(attempt, accepted.digest, late=late)
        except models.ModelFailed as failure:
            refusal: Refusal | None = _MODEL_FAILED[failure.category]
        else:
            terms, scorer, past = self.seal.terms, self.scorer, self._past(history, late)
            if late:  # even a release with no feedback part is now audited and scored
                terms, scorer = replace(terms, split=SplitPlan()), scorer.after_close
            answered = self.predictions.answered(predictions, late=late)
            figure, refusal = audit_and_score(
                terms, scorer, predictions, past, appeal_upheld=appeal_upheld, audited=answered
            )
            if refusal and refusal.reason is Reason.CONTEXT and terms.track.runs_uploads:
                refusal = _MODEL_TOO_CLOSE
            if not (refusal or late):
                team = accepted.team
                concerns, sketch = self.monitor.inspect(team, attempt, answered, figure, at)
        verdict = AttemptJudged(
            release=self.seal.release,
            attempt=attempt,
            digest=accepted.digest,
            scorer_version=scorer_version(self.seal.terms.spec),
            spent=refusal in (None, UNDEFINED, *_MODEL_FAILED.values(), _MODEL_TOO_CLOSE),
            figure=figure,
            refusal=refusal,
            concerns_digest=concerns.digest,
        )
        return Judgement(self.sign(verdict), concerns, sketch)

    def rank(self, team: str, attempt: str, ranked: Sequence[str]) -> Signed[AttemptRanked]:
        """Score `attempt` on the ranking rows, and sign its team's new row of the board.

        `ranked` has the ids of all the team's ranked attempts in order, this one included.
        """
        try:
            predictions = self.predictions.of(attempt)
        except LostUpload:  # after a merge, a row is restated from results that are stored
            own = self.ranked(attempt)
        else:
            own = self._keep_vectors(f"ranked/{attempt}", self.scorer.rank(predictions))
        looks = {each: self.ranked(each) for each in ranked}
        best, board = self.board({each: look for each, look in looks.items() if look})
        figure = own.figure if own else None
        release, labels = self.seal.release, self.seal.correction
        return self.sign(
            AttemptRanked(release, team, attempt, len(ranked), figure, best, board, labels)
        )

    def ranked(self, attempt: str) -> Ranked | None:
        """The result of an attempt that has had its ranking look."""
        return self._vectors(f"ranked/{attempt}")

    def board(self, looks: dict[str, Ranked]) -> tuple[str | None, Figure | None]:
        if not looks:
            return None, None
        best, figure = self.scorer.board(list(looks.values()))
        return list(looks)[best], figure

    def score_final(self, team: str, *entries: str) -> Signed[FinalScored]:
        """Score a team's final entry on the reserve. If its code fails, try the next of `entries`.

        `entries` comes from `rules.entries_to_run`.
        """
        terms, failed, final = self.seal.terms, list[str](), None
        ship = False if terms.ship_rule else None
        for attempt in entries:
            if predictions := self.predictions.on_reserve(attempt):
                final = None if terms.pass_or_fail else self.scorer.final(predictions)
                ship = self.scorer.verdict(predictions) if terms.ship_rule else None
                break
            failed.append(attempt)
        self._keep_vectors(f"final/{attempt}", final)
        figure = final.figure if final else None
        release, labels = self.seal.release, self.seal.correction
        return self.sign(
            FinalScored(
                release, team, attempt, figure, ship, correction=labels, failed=tuple(failed)
            )
        )

    def compare(
        self, attempts: Sequence[str], *, looks: int, closed: bool, baseline: str | None = None
    ) -> Comparison:
        """Compute the bands of a board, given the attempt behind each row from the top."""
        kind = "final" if closed else "ranked"
        entries = [found for each in attempts if (found := self._vectors(f"{kind}/{each}"))]
        to_beat = self._vectors(f"{kind}/{baseline}") if baseline else None
        return self.scorer.compare(entries, looks=looks, closed=closed, baseline=to_beat)

    def _past(self, history: Sequence[tuple[int, AttemptJudged]], late: bool) -> list[PastAttempt]:
        return [
            PastAttempt(number, load, v.figure, bool(v.refusal))
            for number, v in history
            if may_be_final(v) and (load := self.predictions.to_audit(v.attempt, late=late))
        ]

    def _keep_vectors(self, name: str, ranked: Ranked | None) -> Ranked | None:
        self._store.put(labels_folder(self.seal) + name, ranked.to_bytes() if ranked else b"")
        return ranked

    def _read_vectors(self, name: str) -> Ranked | None:
        try:
            content = self._store.get(labels_folder(self.seal) + name)
        except FileNotFoundError:
            kind, _, attempt = name.partition("/")
            if kind != "ranked":
                raise
            # It was ranked before these labels came into force.
            try:
                return self._keep_vectors(name, self.scorer.rank(self.predictions.of(attempt)))
            except LostUpload:
                return None
        return Ranked.from_bytes(content) if content else None
