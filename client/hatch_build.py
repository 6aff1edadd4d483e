"""Adds the package `emma`. It is above this folder in a checkout, and inside it in an sdist."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AddLibrary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        source = root if (root / "emma").is_dir() else root.parent
        build_data["force_include"][str(source / "emma")] = "emma"
