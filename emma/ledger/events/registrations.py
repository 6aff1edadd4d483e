"""Pre-registrations and their sign-off."""

from emma.ledger.events import Event, Statement


class Registered(Event, frozen=True, tag="preregistration.filed"):
    registration: str
    release: str
    team: str
    content_hash: str
    previous: str | None = None
    model_digest: str | None = None  # SHA-256 of the model file


class RegistrationDecided(Event, frozen=True, tag="preregistration.decided"):
    registration: str
    content_hash: str
    approved: bool


class SignOffConfirmed(Statement, frozen=True, tag="preregistration.confirmed"):
    """The co-steward confirmed an approval from their own machine, as their custody requires."""

    release: str
    registration: str
    content_hash: str


class RegistrationWithdrawn(Event, frozen=True, tag="preregistration.withdrawn"):
    registration: str


class RegistrationPublished(Event, frozen=True, tag="preregistration.published"):
    """A pre-registration's embargo was lifted."""

    registration: str
