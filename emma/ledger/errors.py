"""How a check of the log says no."""


class Unverified(Exception):
    """A log, checkpoint, receipt or stamp is not what it claims to be."""


class Violation(Unverified):
    """An entry that the rules forbid."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"Entry {index}: {cause}")
        self.index = index
        self.cause = cause
