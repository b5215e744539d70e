"""A progress bar on stderr, shown only on a terminal and only once the work has taken a second."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Timer

QUIET_SECONDS = 1.0

enabled = False  # the command line turns it on; the Python functions stay silent


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with each further amount done. A total of None is unknown."""
    wanted = enabled and sys.stderr.isatty()
    start, done = time.monotonic(), 0.0
    show: Callable[[float], None] | None = None

    def advance(amount: float) -> None:
        nonlocal done, show
        done += amount
        if wanted and not show and time.monotonic() - start > QUIET_SECONDS:
            show = stack.enter_context(_bar(description, total))
        if show:
            show(done)

    with ExitStack() as stack:
        yield advance


@contextmanager
def waiting(description: str) -> Iterator[None]:
    """A bar for work that reports no steps."""
    with progress(description, None) as advance:
        timer = Timer(QUIET_SECONDS * 1.01, advance, [0])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
