"""How the scripts here time a Python function."""

import time


def print_seconds(run):
    """Of one call, once warm."""
    run()
    start = time.perf_counter()
    run()
    print(time.perf_counter() - start)
