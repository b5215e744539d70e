import os
import re
import subprocess
import sys

import pytest
from hypothesis import settings

from hyptool.errors import Argument, Message

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


ARGUMENT_IN_BACKTICKS = re.compile(r"(?<!the extra )`[a-z0-9_]+(=[^`]*)?`")


@pytest.fixture(autouse=True, scope="session")
def messages_keep_their_arguments():
    """Fails where an f-string flattens a message, after which the command line cannot spell its options."""

    def checked_format(message, format_spec):
        assert not any(isinstance(part, Argument) for part in message.parts), f"use worded for {message!r}"
        return format(str(message), format_spec)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Message, "__format__", checked_format)
        yield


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
        assert not ARGUMENT_IN_BACKTICKS.search(result.stderr), result.stderr
        return result

    return run
