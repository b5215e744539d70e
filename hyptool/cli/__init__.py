"""The command line."""

import gc
import os
import signal
import sys


def main() -> None:
    # Starting BLAS threads and sweeping freshly imported modules take longer than most commands do.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)
    os.environ.setdefault("POLARS_MAX_THREADS", str(min(4, os.cpu_count() or 1)))  # more break --max-memory
    os.environ["MPLBACKEND"] = "agg"  # Matplotlib would refuse to load with a notebook's backend
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) == signal.SIG_DFL:  # nohup ignores SIGHUP
            signal.signal(ending, lambda number, _: sys.exit(128 + number))  # so that clean-up runs
    try:
        from hyptool.cli.app import app

        app(prog_name="hyptool")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
