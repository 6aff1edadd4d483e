"""The kinds of room that scenes are set in: three public ones, and two drawn from the secret."""

from dataclasses import dataclass

from emma.scenes.radio.draws import Draws
from emma.scenes.radio.physics import ANTENNAS
from emma.secret import derive


@dataclass(frozen=True, repr=False)
class Environment:
    clear_percent: int  # of scenes with a line of sight; an integer, since it decides a label
    reach: float  # the transmitter's greatest distance, m
    blockage_db: float  # mean loss through an obstacle
    clutter_db: float  # all scattered power, relative to an unblocked direct path
    noise_dbm: float  # for each antenna, polarisation and tone
    phase_errors: tuple[float, ...] = (0.0,) * ANTENNAS  # of the array's calibration, degrees


PUBLIC = {
    "office": Environment(55, reach=7.0, blockage_db=11.0, clutter_db=-14.0, noise_dbm=-78.0),
    "laboratory": Environment(65, reach=6.0, blockage_db=13.0, clutter_db=-16.0, noise_dbm=-80.0),
    "hall": Environment(70, reach=10.0, blockage_db=12.0, clutter_db=-19.0, noise_dbm=-79.0),
}

# Reach, blockage, clutter and noise. Each room lies outside the public ones in two of them.
_HIDDEN_RANGES = {
    "cluttered": ((6.0, 9.0), (7.0, 10.0), (-12.0, -9.0), (-80.0, -76.0)),
    "distant": ((11.0, 14.0), (10.0, 14.0), (-17.0, -13.0), (-75.0, -71.0)),
}
HIDDEN_NAMES = tuple(_HIDDEN_RANGES)
_WORST_PHASE_ERROR = 15.0


def hidden_environments(key: bytes) -> dict[str, Environment]:
    return {name: _hidden(name, Draws(derive(key, name), rows=1)) for name in HIDDEN_NAMES}


def _hidden(name: str, draws: Draws) -> Environment:
    reach, blockage, clutter, noise = _HIDDEN_RANGES[name]
    errors = draws.uniform("phase", -_WORST_PHASE_ERROR, _WORST_PHASE_ERROR, ANTENNAS)
    return Environment(
        clear_percent=45 + draws.integers("clear", 21).item(),
        reach=draws.uniform("reach", *reach).item(),
        blockage_db=draws.uniform("blockage", *blockage).item(),
        clutter_db=draws.uniform("clutter", *clutter).item(),
        noise_dbm=draws.uniform("noise", *noise).item(),
        phase_errors=tuple(errors[0]),
    )
