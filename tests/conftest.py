import os
import subprocess
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def shell(tmp_path):
    """Runs a command line under bash in the test's own folder, with this environment's hyptool on PATH."""
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]

    def run(command, stdin="", **environment):
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "COLUMNS": "80"} | environment,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
        )
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
