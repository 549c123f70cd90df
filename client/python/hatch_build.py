"""Runs generate.py whenever a wheel is built, so that the package never lags behind the API."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GenerateHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        generate = runpy.run_path(str(Path(self.root, "generate.py")))["generate"]
        build_data["artifacts"] += [f"/{path.relative_to(self.root)}" for path in generate()]
