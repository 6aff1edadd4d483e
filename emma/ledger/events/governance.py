"""The benchmark, its people and its teams."""

from datetime import datetime

from emma.ledger.events import Event


class BenchmarkCreated(Event, frozen=True, tag="benchmark.created"):
    benchmark: str


class BenchmarkChanged(Event, frozen=True, tag="benchmark.changed"):
    """The benchmark's text, access or required provenance was changed."""

    fields: tuple[str, ...]
    digest: str


class LogKeyReplaced(Event, frozen=True, tag="log_key.replaced"):
    """The log's signing key was replaced. The old key signs this, so a receipt can quote it."""

    origin: str
    index: int  # of this entry; the old key signs no checkpoint that includes it
    old: str
    new: str
    signature: str = ""  # by the old key, over all the rest


class PolicyChanged(Event, frozen=True, tag="policy.changed"):
    per_day: int | None
    budget: int | None


class DeadlineSet(Event, frozen=True, tag="deadline.set"):
    release: str
    deadline: datetime | None


class RoleGranted(Event, frozen=True, tag="role.granted"):
    role: str
    holder: str


class RoleRemoved(Event, frozen=True, tag="role.removed"):
    role: str
    holder: str


class InterestsDeclared(Event, frozen=True, tag="steward.declared"):
    """A co-steward's conflict-of-interest statement."""

    digest: str


class TeamEntered(Event, frozen=True, tag="team.admitted"):
    """The team may submit. Unless it is `waiting`, it also counts as admitted."""

    team: str
    operator_team: bool = False
    baseline: bool = False  # uploaded by the operator, and shown without a rank
    waiting: bool = False


class AdmissionGranted(Event, frozen=True, tag="admission.granted"):
    """The team gets ranking looks, a rank and a test score from here on."""

    team: str
    ground: str  # the operator's own word, or the rule that admitted it
    # Its best attempt so far on the open release, which spends its first ranking look.
    release: str | None = None
    attempt: str | None = None


class TeamMarked(Event, frozen=True, tag="team.marked"):
    """An operator joined the team, which is the operator's from here on."""

    team: str


class TeamRenamed(Event, frozen=True, tag="team.renamed"):
    team: str
    name_digest: str


class MemberJoined(Event, frozen=True, tag="member.joined"):
    """Someone joined a team that takes part, or the operator let them back in."""

    team: str
    member: str


class MemberLeft(Event, frozen=True, tag="member.left"):
    team: str
    member: str


class MemberRemoved(Event, frozen=True, tag="member.removed"):
    """The operator ended someone's access to the benchmark."""

    team: str
    member: str


class TeamsMerged(Event, frozen=True, tag="team.merged"):
    """The attempts, ranking looks and extra slots of `team` now count for `into`."""

    team: str
    into: str


class TeamDisqualified(Event, frozen=True, tag="team.disqualified"):
    team: str
    reason_digest: str


class SlotGranted(Event, frozen=True, tag="slot.granted"):
    release: str
    team: str
