"""What a scene generator promises."""

from typing import Literal, Protocol

from emma.data import Dataset
from emma.spec import Spec

PublicSet = Literal["train", "practice"]


class Generator(Protocol):
    name: str
    version: str  # changes whenever a secret would give other scenes
    spec: Spec  # of the held-out set

    def held_out(self, secret: bytes, rows: int, *, features: bool = True) -> Dataset:
        """The first `rows` scenes under a secret.

        Ids and labels must replay bit for bit on any machine, and nothing may reveal the secret.
        """

    def public(self, name: PublicSet, rows: int) -> Dataset:
        """Scenes that anyone may have, with the same tasks and features."""
