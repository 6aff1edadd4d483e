"""What must hold of a set before either custodian seals it."""

from emma.advice.inputs import check_features
from emma.custody.vault import Generated
from emma.data import Dataset
from emma.errors import BadInput, TooLarge
from emma.models import RunnerUnavailable, require_runtime, signature_of
from emma.terms import Track

MAX_GENERATED_ROWS = 200_000  # opening builds all their inputs in memory


def check_source(source: Dataset | Generated, track: Track) -> None:
    if track is Track.MODELS:
        try:
            require_runtime()
        except RunnerUnavailable as error:
            raise BadInput(str(error)) from None
        if isinstance(source, Dataset):
            signature_of(source)
    elif isinstance(source, Dataset):
        check_features(source)
    if isinstance(source, Generated) and source.rows > MAX_GENERATED_ROWS:
        raise TooLarge(f"A generated set may have at most {MAX_GENERATED_ROWS:,} rows.")
