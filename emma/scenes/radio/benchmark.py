"""The radio generator: it draws each scene's labels, then simulates what the receiver measures."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from emma.data import Array, Dataset, Labels
from emma.errors import BadInput, TooLarge
from emma.scenes.radio import receiver, room
from emma.scenes.radio.draws import Draws
from emma.scenes.radio.environments import HIDDEN_NAMES, PUBLIC, Environment, hidden_environments
from emma.scenes.radio.physics import MATERIALS, permittivity, phasor
from emma.secret import derive
from emma.spec import Spec, Task, TaskKind

TASKS = (
    Task("angle", TaskKind.NUMBER, "mae"),
    Task("line_of_sight", TaskKind.PROBABILITY, "brier", ("blocked", "clear")),
    Task("material", TaskKind.CLASS, "accuracy", tuple(MATERIALS)),
)
MAX_ROWS = 10_000_000
_BLOCK = 1024  # scenes measured at once; each block has its own key, so this is part of `version`


class Radio:
    """The built-in generator. See `emma.scenes.Generator` for what its methods promise."""

    name = "radio"
    version = "1"
    spec = Spec(TASKS, HIDDEN_NAMES)

    def held_out(self, secret: bytes, rows: int, *, features: bool = True) -> Dataset:
        if len(secret) != 32:
            raise BadInput(f"A secret has 32 bytes, and this one has {len(secret)}.")
        key = derive(secret, f"{self.name} {self.version}")
        # Ids differ between releases, so that a file made for another one is refused.
        prefix = "s" + derive(key, "ids").hex()[:6]
        return _scenes(key, prefix, hidden_environments(key), rows, features)

    def public(self, name: str, rows: int) -> Dataset:
        if name not in ("train", "practice"):
            raise BadInput(f"No public set is called {name!r}. Choose train or practice.")
        key = derive(b"public", f"{self.name} {self.version} {name}")
        return _scenes(key, name, PUBLIC, rows, features=True)


def _scenes(
    key: bytes, prefix: str, environments: Mapping[str, Environment], rows: int, features: bool
) -> Dataset:
    if rows < 1:
        raise BadInput("Ask for at least one scene.")
    if rows > MAX_ROWS:
        raise TooLarge(f"{rows:,} scenes are too many. The limit is {MAX_ROWS:,}.")
    rooms = list(environments.values())
    labels = _draw_labels(rooms, Draws(derive(key, "labels"), rows))
    ids = prefix + "-" + pl.int_range(rows, eager=True).cast(pl.String).str.zfill(6)
    inputs = _features(key, rooms, labels) if features else None
    return Dataset(Spec(TASKS, tuple(environments)), ids.alias("id"), labels, inputs)


def _draw_labels(rooms: Sequence[Environment], draws: Draws) -> Labels:
    """Draw the labels with integer arithmetic and one division, so every machine agrees."""
    environment = draws.integers("environment", len(rooms))
    clear_percent = np.array([each.clear_percent for each in rooms])[environment]
    values = {
        "angle": (draws.integers("angle", 12_001) - 6_000) / 100,
        "line_of_sight": (draws.integers("sight", 100) < clear_percent).astype(np.int32),
        "material": draws.integers("material", len(MATERIALS)),
    }
    return Labels(values, environments=environment)


def _features(key: bytes, rooms: Sequence[Environment], labels: Labels) -> pl.DataFrame:
    columns = np.empty((len(receiver.FEATURES), len(labels)), np.float32)
    for start in range(0, len(labels), _BLOCK):
        block = np.arange(start, min(start + _BLOCK, len(labels)))
        draws = Draws(derive(key, f"block {start}"), len(block))
        columns[:, block] = _measure(rooms, labels.take(block), draws).T
    return pl.DataFrame(dict(zip(receiver.FEATURES, columns, strict=True)))


def _measure(rooms: Sequence[Environment], labels: Labels, draws: Draws) -> Array:
    """Simulate the receiver's features for a block of scenes with the given labels."""

    def setting(name: str) -> Array:
        return np.array([getattr(each, name) for each in rooms])[labels.environments]

    angle = np.radians(labels.values["angle"])
    distance = room.NEAREST + draws.uniform("distance", 0, 1) * (setting("reach") - room.NEAREST)
    blocked = 1 - labels.values["line_of_sight"]
    loss_db = blocked * (setting("blockage_db") + draws.uniform("obstacle", -6, 6))
    wall = np.array([permittivity(name) for name in MATERIALS])[labels.values["material"]]
    paths = (
        room.direct_path(angle, distance, loss_db)
        + room.wall_path(angle, distance, room.place_wall(angle, distance, draws), wall)
        + room.scattered_paths(distance, setting("clutter_db"), draws)
    )
    # The receiver knows neither the transmitter's power nor, exactly, when it began.
    field = receiver.channel(paths, distance - draws.uniform("clock", 0, 3))
    sent = room.amplitude(draws.uniform("power", -4, 4))
    field *= (sent[:, None] * phasor(setting("phase_errors") / 360))[:, None, None]
    noise = room.amplitude(setting("noise_dbm")).astype(np.float32)
    field += noise[:, None, None, None] * draws.gaussian("noise", *receiver.CHANNEL_SHAPE)
    return receiver.report(field)
