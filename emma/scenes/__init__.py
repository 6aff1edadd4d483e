"""Benchmarks whose held-out set is generated from a secret, so that its labels are never a file."""

from emma.scenes.files import labelled_csv
from emma.scenes.generator import Generator, PublicSet, generator_names, get_generator

__all__ = ["Generator", "PublicSet", "generator_names", "get_generator", "labelled_csv"]
