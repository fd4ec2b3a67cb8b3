"""Builds the jars and the generated parameters, and puts the jars in the wheel."""

import os
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class JarsHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root).parents[1]
        if "EMBERWOOD_PREBUILT" not in os.environ:
            # pip isolates a build through PYTHONPATH, which would hide pip from the commands that make runs.
            environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
            subprocess.run(["make", "wheel-contents"], cwd=root, env=environment, check=True)

        for scala in ("2.12", "2.13"):
            jar = root / "dist" / f"emberwood-spark_{scala}-{self.metadata.version}.jar"
            build_data["force_include"][str(jar)] = f"emberwood/spark/jars/emberwood-spark_{scala}.jar"
        build_data["extra_metadata"][str(root / "LICENSE")] = "LICENSE"
