"""Benchmarks, their releases, and who takes part in them."""

import uuid
from datetime import datetime
from functools import cached_property

from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import Team, User
from apps.audit.encrypted import EncryptedText
from apps.audit.models import Log
from apps.benchmarks.kinds import COMPETITION, HOLDOUT, BenchmarkKind
from emma import rules
from emma.formats.practice_files import names_among
from emma.ledger.events.releases import ReleaseSealed
from emma.rules import ReleaseStage
from emma.stats.figures import Comparison
from emma.terms import Policy, Terms, Track
from emma.values import from_json


class Access(models.TextChoices):
    PUBLIC = "public", "Public: anyone reads the board, and any team may enter"
    INVITE = "invite", "Invite-only: anyone reads the board, and the operator invites teams"
    PRIVATE = "private", "Private: only invited teams know that it exists"


class Admission(models.TextChoices):
    """Whether a team is admitted and, if it is, why."""

    WAITING = "waiting", "waiting"
    DECLINED = "declined", "declined"
    NOT_NEEDED = "not_needed", "on entry"  # a baseline, a hold-out, or a team older than the rule
    EVERYONE = "everyone", "since everyone is"
    HOST = "host", "by the server's host"
    OPERATOR = "operator", "by the operator"
    INVITATION = "invitation", "by invitation"
    LIST = "list", "from the class list"
    DOMAIN = "domain", "by its email domain"
    SINGLE_SIGN_ON = "single_sign_on", "by single sign-on"

    @classmethod
    def checked(cls) -> tuple["Admission", ...]:
        """Return the reasons for admission that depend on knowing who the team's members are."""
        return cls.OPERATOR, cls.INVITATION, cls.LIST, cls.DOMAIN, cls.SINGLE_SIGN_ON


class Provenance(models.TextChoices):
    MODEL_NAME = "model_name", "Model name"
    TRAINING_DATA = "training_data", "Training data"
    CODE_URL = "code_url", "Code address"
    COMMIT = "commit", "Commit"


class Custody(models.TextChoices):
    OPERATOR = "operator", "Operator custody"
    STEWARD = "steward", "Co-steward custody"


class Stage(models.TextChoices):
    """A release's stage. It is `opening` or `closing` until its custodian answers the request."""

    DRAFT = "draft"
    SEALED = "sealed"
    OPENING = "opening"
    OPEN = "open"
    CLOSING = "closing"
    CLOSED = "closed"
    SUPERSEDED = "superseded"


class Benchmark(models.Model):
    slug = models.SlugField(unique=True)
    title = models.CharField(max_length=120)
    description = models.TextField(blank=True)  # Markdown
    rules = models.TextField(blank=True)  # Markdown
    access = models.CharField(max_length=16, choices=Access, default=Access.PUBLIC)
    archived = models.BooleanField(default=False)  # left out of the lists
    is_holdout = models.BooleanField(default=False)  # read it through `kind`
    per_day = models.PositiveIntegerField(null=True, blank=True)
    budget = models.PositiveIntegerField(null=True, blank=True)
    required_provenance = models.JSONField(default=list, blank=True)
    # The rules that admit a team with no word from the operator. See `admission.py`.
    admits_everyone = models.BooleanField(default=False)
    admits_by_link = models.BooleanField(default=False)  # an invitation that many teams may use
    admits_single_sign_on = models.BooleanField(default=False)
    admitted_domains = models.JSONField(default=list, blank=True)
    label_plan = models.JSONField(null=True, blank=True)  # how its labelled files are read
    log = models.OneToOneField(Log, models.PROTECT, related_name="benchmark")
    # The release that takes uploads and fills the board. Its successor may already be sealed.
    current = models.ForeignKey("Release", models.PROTECT, null=True, related_name="+")
    # Takes a new value whenever a board may have changed, for whoever caches it.
    revision = models.PositiveBigIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("board", args=[self.slug])

    @property
    def kind(self) -> BenchmarkKind:
        return HOLDOUT if self.is_holdout else COMPETITION

    @property
    def has_open_admission(self) -> bool:
        """Whether everyone is admitted, or some team was admitted while everyone was."""
        return self.admits_everyone or self.entrants.filter(admission=Admission.EVERYONE).exists()

    def live_releases(self) -> "models.QuerySet[Release]":
        """The releases that have not closed."""
        return self.releases.exclude(stage__in=[Stage.CLOSED, Stage.SUPERSEDED])

    def stages(self) -> list[ReleaseStage]:
        """Return the stage of each release, in the form that `emma.rules` takes."""
        return [_rulebook_stage(each) for each in self.releases.values_list("stage", flat=True)]


def _rulebook_stage(stage: str) -> ReleaseStage:
    return ReleaseStage["CLOSED" if stage == Stage.SUPERSEDED else stage.upper()]


class Release(models.Model):
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    benchmark = models.ForeignKey(Benchmark, models.PROTECT, related_name="releases")
    number = models.PositiveIntegerField()
    stage = models.CharField(max_length=16, choices=Stage, default=Stage.DRAFT)
    custody = models.CharField(max_length=16, choices=Custody)
    sealed = models.JSONField(null=True)  # the custodian's ReleaseSealed
    unsealed_index = models.PositiveBigIntegerField(null=True)  # the entry that asked to open it
    opened_at = models.DateTimeField(null=True)
    deadline = models.DateTimeField(null=True, blank=True)
    deadline_zone = models.CharField(max_length=64, default="UTC")
    reminded_at = models.DateTimeField(null=True)  # of teams that wait for admission
    closed_at = models.DateTimeField(null=True)
    custodian_seen_at = models.DateTimeField(null=True)  # when a co-steward's worker last called
    has_a_past = models.BooleanField(default=False)  # reused rows, or self-reported looks
    late_scoring = models.BooleanField(default=False)  # it scores attempts after close
    files = models.JSONField(default=dict)  # sizes by name; public once the release has opened
    compared = models.JSONField(default=dict)  # a Comparison less its bands, by kind of row
    rules_version = models.PositiveSmallIntegerField(default=1)  # of `emma.rules`, as logged
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["benchmark", "number"], name="release_numbered_once")
        ]

    def __str__(self) -> str:
        return f"Release {self.number}"

    @cached_property
    def seal(self) -> ReleaseSealed:
        return from_json(self.sealed, ReleaseSealed)

    @property
    def terms(self) -> Terms:
        return self.seal.terms

    @property
    def policy(self) -> Policy:
        return Policy(self.benchmark.per_day, self.benchmark.budget, self.terms.ranking_looks)

    @property
    def takes_models(self) -> bool:
        """Whether uploads are run in custody, be they ONNX models or code."""
        return self.terms.track.runs_uploads

    @property
    def takes_code(self) -> bool:
        return self.terms.track is Track.CODE

    @property
    def practice_files(self) -> dict[str, str]:
        """The files of its practice set, which are public even before it opens."""
        return names_among(self.files)

    @property
    def has_practice(self) -> bool:
        return bool(self.sealed and (self.practice_files or self.seal.generator or self.takes_code))

    @property
    def upload_name(self) -> str:
        """What an upload might be called, for the commands that pages show."""
        names = {Track.MODELS: "model.onnx", Track.CODE: "code.zip"}
        return names.get(self.terms.track, "predictions.csv")

    @property
    def is_closed(self) -> bool:
        return self.stage in (Stage.CLOSED, Stage.SUPERSEDED)

    @property
    def operator_knows_labels(self) -> bool:
        return rules.operator_knows_labels(self.custody, self.seal.generator)

    @property
    def state(self) -> rules.ReleaseState:
        """The release, in the form that `emma.rules` takes."""
        return rules.ReleaseState(
            _rulebook_stage(self.stage),
            self.terms if self.sealed else None,
            Policy(self.benchmark.per_day, self.benchmark.budget),
            self.deadline,
            self.rules_version,
            self.late_scoring,
        )

    @property
    def reserve_kind(self) -> str:
        """What a score on the reserve is called: "test" only if nobody has used its rows before."""
        return "validation" if self.has_a_past else "test"

    @property
    def reserve_title(self) -> str:
        return "Reserve validation score" if self.has_a_past else "Test score"

    def comparison(self, kind: str) -> Comparison | None:
        return from_json(self.compared[kind], Comparison) if kind in self.compared else None


class Role(models.Model):
    """A person's role in a benchmark.

    Nobody has two, so a co-steward is never also the operator.
    """

    class Kind(models.TextChoices):
        OPERATOR = "operator", "Operator"
        STEWARD = "steward", "Co-steward"

    benchmark = models.ForeignKey(Benchmark, models.PROTECT, related_name="roles")
    user = models.ForeignKey(User, models.CASCADE, related_name="roles")
    kind = models.CharField(max_length=16, choices=Kind)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "user"], name="one_role_each")]

    def __str__(self) -> str:
        return f"{self.user}, {self.kind}"

    @property
    def title(self) -> str:
        return self.Kind(self.kind).label.lower()


class Insider(models.Model):
    """Someone who holds or has held a role. The row stays, since they may have seen the labels."""

    benchmark = models.ForeignKey(
        Benchmark, models.PROTECT, related_name="insiders", db_index=False
    )
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="roles_ever_held")
    kind = models.CharField(max_length=16, choices=Role.Kind)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "user"], name="one_side_each")]

    def __str__(self) -> str:
        return f"{self.user}, once {self.kind}"


class Entrant(models.Model):
    """A team in one benchmark. Its members are that benchmark's submitters."""

    class Kind(models.TextChoices):
        TEAM = "team"
        OPERATOR = "operator", "Operator's team"
        BASELINE = "baseline"  # uploaded by the operator, and has no team

    uid = models.UUIDField(default=uuid.uuid4, unique=True)  # names it in the log
    benchmark = models.ForeignKey(Benchmark, models.PROTECT, related_name="entrants")
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="entrants")
    name = models.CharField(max_length=100)
    former_names = models.JSONField(null=True)  # oldest first, each as [name, when it ended]
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.TEAM)
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="absorbed")
    disqualified_for = models.TextField(blank=True)
    withdrawn = models.BooleanField(default=False)  # only a baseline can be
    admission = models.CharField(max_length=16, choices=Admission, default=Admission.NOT_NEEDED)
    entered_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "team"], name="enter_once")]

    def __str__(self) -> str:
        return self.name

    def name_at(self, time: datetime) -> str:
        former = from_json(self.former_names or [], list[tuple[str, datetime]])
        return next((name for name, until in former if time < until), self.name)

    @property
    def is_admitted(self) -> bool:
        return self.admission not in (Admission.WAITING, Admission.DECLINED)

    @property
    def state(self) -> rules.TeamProfile:
        """The team, in the form that `emma.rules` takes."""
        merged_into = str(self.merged_into_id) if self.merged_into_id else None
        kind, disqualified = rules.TeamKind(self.kind), bool(self.disqualified_for)
        return rules.TeamProfile(
            self.name, kind, disqualified, merged_into, self.is_admitted, self.withdrawn
        )


class Identity(models.Model):
    """An address, account or team that is on the class list, or was used to admit a team.

    Its keyed hash outlasts the account, so that signing up again gains no second admission.
    """

    benchmark = models.ForeignKey(
        Benchmark, models.CASCADE, related_name="identities", db_index=False
    )
    digest = models.CharField(max_length=64)
    listed = models.BooleanField(default=False)
    listed_as = EncryptedText(blank=True, default="")  # as the list spells it, for the roster
    used = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["benchmark", "digest"], name="one_identity_each")
        ]

    def __str__(self) -> str:
        return f"Identity {self.digest[:8]}"


class Seat(models.Model):
    """Records the one team that a person competes in. It stays if they leave that team."""

    benchmark = models.ForeignKey(Benchmark, models.PROTECT, related_name="seats", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="seats")
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="seats")
    removed = models.BooleanField(default=False)  # the operator has ended their access

    class Meta:
        constraints = [models.UniqueConstraint(fields=["benchmark", "user"], name="one_seat_each")]

    def __str__(self) -> str:
        return f"{self.user} in {self.entrant}"


class SlotGrant(models.Model):
    release = models.ForeignKey(Release, models.PROTECT, related_name="grants")
    entrant = models.ForeignKey(Entrant, models.PROTECT, related_name="grants")
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"An extra slot for {self.entrant}"


class Invite(models.Model):
    """An invitation to take a role or enter a team, for one user or for whoever has the link."""

    class Kind(models.TextChoices):
        STEWARD = "steward", "Co-steward"
        OPERATOR = "operator", "Operator"
        TEAM = "team", "Team"

    benchmark = models.ForeignKey(Benchmark, models.PROTECT, related_name="invites")
    kind = models.CharField(max_length=16, choices=Kind)
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="benchmark_invites_sent")
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="benchmark_invites")
    email = models.EmailField(blank=True)
    # The link's secret if only one user can open it, and otherwise a hash of that secret.
    key = models.CharField(max_length=64, unique=True)
    reusable = models.BooleanField(default=False)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation to {self.benchmark}"

    def get_absolute_url(self) -> str:
        return reverse("benchmark_invite", args=[self.key])


class Announcement(models.Model):
    benchmark = models.ForeignKey(Benchmark, models.CASCADE, related_name="announcements")
    title = models.CharField(max_length=120)
    text = models.TextField()  # Markdown
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title


class Setup(models.Model):
    """A benchmark that is being set up in the wizard. Its files are stored apart, encrypted."""

    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    # The row stays when its user is erased, so that the timed clean-up can still find the files.
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="setups")
    answers = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Setup {self.uid}"
