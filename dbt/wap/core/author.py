"""Who is publishing, and from which version of the project."""

import contextlib
import getpass
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Origin:
    actor: str
    invocation_id: str | None = None
    git_commit: str | None = None


def current_origin(root: Path, invocation_id: str | None = None) -> Origin:
    try:
        actor = getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        actor = f"uid {os.getuid()}"
    commit = None
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        git = subprocess.run(
            ["git", "rev-parse", "HEAD"], cwd=root, capture_output=True, text=True, timeout=5, check=True
        )
        commit = git.stdout.strip()
    return Origin(actor, invocation_id, commit)
