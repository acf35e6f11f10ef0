"""The code of docs/recipes.md, and environments in which to run it."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.servers.support.obtain import unavailable

ROOT = Path(__file__).parents[2]


def recipe(heading, project):
    section = (ROOT / "docs" / "recipes.md").read_text().partition(f"\n## {heading}\n")[2]
    return re.search(r"```python\n(.*?)```", section, re.DOTALL)[1].replace("/path/to/project", str(project.root))


@dataclass
class Tools:
    """A virtual environment with the adapter and other packages."""

    folder: Path
    variables: dict

    @classmethod
    def install(cls, folder, *packages, **variables):
        uv, python = [sys.executable, "-m", "uv", "--quiet"], folder / "env" / "bin" / "python"
        subprocess.run([*uv, "venv", "--python", sys.executable, folder / "env"], check=True)
        install = [*uv, "pip", "install", "--python", python, "--editable", ROOT, *packages]
        # Online, a mirror's headers can have Spark fetched and built again.
        if subprocess.run([*install, "--offline"], capture_output=True).returncode != 0:
            done = subprocess.run(install, capture_output=True, text=True)
            if done.returncode != 0:
                unavailable(f"Could not install {packages}: {done.stderr[-1500:]}")
        return cls(folder, {**os.environ, "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}", **variables})

    def run(self, *command, cwd=None):
        done = subprocess.run(
            command, cwd=cwd or self.folder, env=self.variables, capture_output=True, text=True, timeout=1200
        )
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout
