"""What stands between an upload and the scorer. Nothing here sees the labels or the split."""

from emma.guard.anti_overfit import AntiOverfit
from emma.guard.distance import PastAttempt

__all__ = ["AntiOverfit", "PastAttempt"]
