"""The electromagnetic benchmark: what an antenna array hears of a transmitter in a room."""

from emma.scenes.radio.benchmark import Radio

__all__ = ["Radio"]
