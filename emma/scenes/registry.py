"""Finds generators: the built-in one, and those that installed packages declare."""

from importlib.metadata import entry_points

from emma.errors import BadInput
from emma.scenes.generator import Generator
from emma.scenes.radio import Radio

ENTRY_POINT_GROUP = "emma.generators"


def generator_names() -> list[str]:
    return sorted({Radio.name, *entry_points(group=ENTRY_POINT_GROUP).names})


def get_generator(name: str) -> Generator:
    if name == Radio.name:  # first, so that no package can replace it under a sealed release
        return Radio()
    for entry in entry_points(group=ENTRY_POINT_GROUP, name=name):
        generator: Generator = entry.load()()
        return generator
    raise BadInput(f"No generator is called {name!r}. Known: {', '.join(generator_names())}.")
