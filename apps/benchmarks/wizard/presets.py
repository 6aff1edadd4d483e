"""The wizard's starting values for each kind of benchmark. All can be changed before sealing."""

from dataclasses import dataclass

from apps.benchmarks.kinds import COMPETITION, HOLDOUT, BenchmarkKind
from apps.benchmarks.models import Access, Provenance
from emma.terms import Policy, SplitPlan


@dataclass(frozen=True)
class Preset:
    title: str
    summary: str
    policy: Policy
    split: SplitPlan
    access: Access = Access.PUBLIC
    required_provenance: tuple[str, ...] = ()
    kind: BenchmarkKind = COMPETITION


PRESETS = {
    "challenge": Preset(
        "Public challenge",
        "Teams compete until a deadline. Rows that were kept back then decide the result.",
        Policy(),
        SplitPlan(),
    ),
    "standing": Preset(
        "Standing benchmark",
        "Stays open for months, so teams get fewer attempts and say what they trained on.",
        Policy(per_day=2, budget=30),
        SplitPlan(),
        required_provenance=(Provenance.MODEL_NAME.value, Provenance.TRAINING_DATA.value),
    ),
    "holdout": Preset(
        "Private hold-out",
        "Your own test set, with no board. After a few scores, a rule says ship or stop.",
        Policy(per_day=None, budget=10),
        SplitPlan(feedback=0.5, ranking=0, reserve=0.5),
        Access.PRIVATE,
        kind=HOLDOUT,
    ),
}
