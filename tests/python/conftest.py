import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BINARIES = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release"


@pytest.fixture(autouse=True)
def ndlab(tmp_path, monkeypatch):
    """Runs the binary in the test's own folder, and gives its stdout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BINARIES}{os.pathsep}{os.environ['PATH']}")

    def run(arguments):
        outcome = subprocess.run(["ndlab", *shlex.split(arguments)], capture_output=True, text=True, check=False)
        assert outcome.returncode == 0, outcome.stderr
        return outcome.stdout

    return run
