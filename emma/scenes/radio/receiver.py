"""What the receiver reports: the power in each beam and at each delay."""

import numpy as np

from emma.data import Array
from emma.scenes.radio.physics import ANTENNAS, LIGHT_SPEED, phasor, steering
from emma.scenes.radio.room import Paths

TONES = 8
TONE_SPACING_HZ = 12.5e6  # so a delay bin is 10 ns, or 3 m
BEAMS = 16
BEAM_SINES = (np.arange(BEAMS) + 0.5) * 2 / BEAMS - 1
CHANNEL_SHAPE = (2, TONES, ANTENNAS)  # polarisation first
FEATURES = (
    *(f"{polarisation}{beam:02}" for polarisation in "vh" for beam in range(BEAMS)),
    *(f"delay{index}" for index in range(TONES)),
)

_TONE_INDEX = np.arange(TONES) - (TONES - 1) / 2
_BEAMFORMER = steering(BEAM_SINES).conj().T / ANTENNAS
_TO_DELAYS = phasor(np.outer(np.arange(TONES), _TONE_INDEX) / TONES) / TONES


def channel(paths: Paths, clock_length: Array) -> Array:
    """Return the field at each polarisation, tone and antenna.

    Delays are measured from a path of length `clock_length`.
    """
    delays = (paths.lengths - clock_length[:, None]) / LIGHT_SPEED
    tones = phasor(-delays[:, None, :] * TONE_SPACING_HZ * _TONE_INDEX[:, None])
    gains = paths.gains.astype(np.complex64).transpose(0, 2, 1)
    field: Array = (gains[:, :, None, :] * tones[:, None]) @ steering(paths.sines)[:, None]
    return field


def report(field: Array) -> Array:
    """Turn a field, in square-root milliwatts, into FEATURES, in dBm rounded to a tenth."""
    rows = len(field)
    beams = (field.reshape(-1, ANTENNAS) @ _BEAMFORMER).reshape(rows, 2, TONES, BEAMS)
    by_beam = (np.abs(beams) ** 2).mean(axis=2).reshape(rows, -1)
    by_delay = (np.abs(_TO_DELAYS @ field) ** 2).mean(axis=(1, 3))
    tenths: Array = np.rint(100 * np.log10(np.hstack([by_beam, by_delay])))
    return (tenths / 10).astype(np.float32)
