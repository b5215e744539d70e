"""The command line."""

import gc
import os
import signal
import sys


def main() -> None:
    # Starting BLAS threads and sweeping freshly imported modules take longer than most commands do.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that clean-up runs
    try:
        from hyptool.cli.app import app

        app(prog_name="hyptool")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
