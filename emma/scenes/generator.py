"""What a scene generator must provide, and how the installed generators are found by name."""

from importlib.metadata import entry_points
from typing import Literal, Protocol

from emma.data import Dataset
from emma.errors import BadInput
from emma.scenes.radio import Radio
from emma.spec import Spec

PublicSet = Literal["train", "practice"]


class Generator(Protocol):
    name: str
    version: str  # changes whenever a secret would give other scenes
    spec: Spec  # of the held-out set

    def held_out(self, secret: bytes, rows: int, *, features: bool = True) -> Dataset:
        """Return the first `rows` scenes that a secret gives.

        Ids and labels must be the same, bit for bit, on any machine. Nothing may reveal the secret.
        """

    def public(self, name: PublicSet, rows: int) -> Dataset:
        """Return scenes that anyone may have, with the same tasks and features."""


ENTRY_POINT_GROUP = "emma.generators"


def generator_names() -> list[str]:
    return sorted({Radio.name, *entry_points(group=ENTRY_POINT_GROUP).names})


def get_generator(name: str) -> Generator:
    """Return the built-in generator, or one that an installed package declares."""
    if name == Radio.name:  # first, so that no package can replace it under a sealed release
        return Radio()
    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        generator: Generator = entry.load()()
        return generator
    raise BadInput(f"No generator is called {name!r}. Known: {', '.join(generator_names())}.")
