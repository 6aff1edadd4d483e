"""The paths from a transmitter to the array, seen from above.

The array is at the origin, lies along y and faces along x. One wall runs parallel to x.
"""

from dataclasses import dataclass

import numpy as np

from emma.data import Array
from emma.scenes.radio.draws import Draws
from emma.scenes.radio.physics import free_space, fresnel

NEAREST = 3.0  # m; past the array's far-field distance of 2.1 m
SCATTERERS = 6


@dataclass(frozen=True, repr=False)
class Paths:
    sines: Array  # (rows, paths): of the angle of arrival
    lengths: Array  # (rows, paths); the direct path is first
    gains: Array  # (rows, paths, polarisations): the complex field

    def __add__(self, other: "Paths") -> "Paths":
        return Paths(
            np.hstack([self.sines, other.sines]),
            np.hstack([self.lengths, other.lengths]),
            np.hstack([self.gains, other.gains]),
        )


def amplitude(decibels: Array) -> Array:
    return 10 ** (decibels / 20)


def direct_path(angle: Array, distance: Array, loss_db: Array) -> Paths:
    gain = free_space(distance) * amplitude(-loss_db)
    return Paths(np.sin(angle)[:, None], distance[:, None], np.stack([gain, gain], -1)[:, None])


def wall_path(angle: Array, distance: Array, wall_y: Array, permittivity: Array) -> Paths:
    """Return the echo from the wall, which seems to come from the transmitter's mirror image."""
    image_y = 2 * wall_y - distance * np.sin(angle)
    length = np.hypot(distance * np.cos(angle), image_y)
    sine = image_y / length
    gains = free_space(length)[:, None] * fresnel(permittivity, np.abs(sine))
    return Paths(sine[:, None], length[:, None], gains[:, None])


def place_wall(angle: Array, distance: Array, draws: Draws) -> Array:
    """Draw the wall's y: on either side, 1.5 to 4 m beyond both array and transmitter."""
    side = 2 * draws.integers("side", 2) - 1
    beyond = np.maximum(side * distance * np.sin(angle), 0) + draws.uniform("gap", 1.5, 4)
    wall_y: Array = side * beyond
    return wall_y


def scattered_paths(distance: Array, power_db: Array, draws: Draws) -> Paths:
    """Draw Rayleigh echoes from furniture and people, with exponential extra lengths."""
    strength = np.abs(free_space(distance)) * amplitude(power_db) / np.sqrt(SCATTERERS)
    return Paths(
        np.sin(draws.uniform("bearing", -np.pi / 2, np.pi / 2, SCATTERERS)),
        distance[:, None] - 5 * np.log(draws.uniform("detour", 0, 1, SCATTERERS)),
        strength[:, None, None] * draws.gaussian("echo", SCATTERERS, 2),
    )
