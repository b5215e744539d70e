import io
import os
from unittest import mock

import hyptool
from hyptool.report.designs.kinds import render_designs
from hyptool.report.terminal import show


def report(spec, rule=None):
    """The text of `design` at 80 columns."""
    text = io.StringIO()
    with mock.patch.dict(os.environ, COLUMNS="80"):
        show(render_designs(hyptool.design(spec, rule)), text)
    return text.getvalue()
