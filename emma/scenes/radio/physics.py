"""Propagation at one carrier frequency. Angles are in radians, lengths in metres."""

import numpy as np

from emma.data import Array

LIGHT_SPEED = 299_792_458.0
VACUUM_PERMITTIVITY = 8.854_187_8128e-12
CARRIER_HZ = 3.5e9
WAVELENGTH = LIGHT_SPEED / CARRIER_HZ
ANTENNAS = 8  # in a line, half a wavelength apart

# ITU-R P.2040: relative permittivity a, and conductivity c * GHz ** d in S/m, as (a, c, d).
MATERIALS = {
    "concrete": (5.24, 0.0462, 0.7822),
    "metal": (1.0, 1e7, 0.0),
    "wood": (1.99, 0.0047, 1.0718),
}


def permittivity(material: str) -> complex:
    real, scale, exponent = MATERIALS[material]
    conductivity = scale * (CARRIER_HZ / 1e9) ** exponent
    return complex(real, -conductivity / (2 * np.pi * CARRIER_HZ * VACUUM_PERMITTIVITY))


def phasor(turns: Array) -> Array:
    """Return exp(2πi turns). Whole turns are removed first, to keep single precision accurate."""
    angle = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result


def free_space(length: Array) -> Array:
    """Return the complex field gain of a path between isotropic antennas (Friis)."""
    gain: Array = WAVELENGTH / (4 * np.pi * length) * phasor(-length / WAVELENGTH)
    return gain


def steering(sine: Array) -> Array:
    """Return each antenna's phase for a plane wave, given the sine of its angle of arrival."""
    return phasor(sine[..., None] * np.arange(ANTENNAS) / 2)


def fresnel(relative_permittivity: Array, cosine: Array) -> Array:
    """Return the field that a thick wall reflects, given the cosine of the angle of incidence.

    The last axis is TE then TM, which for an upright wall is vertical then horizontal.
    """
    root = np.sqrt(relative_permittivity - 1 + cosine**2)
    scaled = relative_permittivity * cosine
    return np.stack([(cosine - root) / (cosine + root), (scaled - root) / (scaled + root)], -1)
