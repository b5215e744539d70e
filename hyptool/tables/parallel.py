"""Work on several batches at once. NumPy and Polars release the interpreter's lock while they compute."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from threading import Event, Semaphore, Thread
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_THREADS = 4  # more would only queue for the lock
THREADS = min(MOST_THREADS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 4)


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results, and errors, in the order of the items. Each is given as soon as it is ready.

    The items are fetched on a thread of their own, so a pipe that pauses holds back no answer.
    """
    # Once it has freed so large a block, glibc reuses memory instead of mapping fresh pages for each array.
    np.empty(30 << 20, np.uint8)
    pending: SimpleQueue[Future[Result] | None] = SimpleQueue()
    room, stopped = Semaphore(THREADS + 2), Event()
    pool = ThreadPoolExecutor(THREADS)

    def feed() -> None:
        try:
            for item in items:
                pending.put(pool.submit(function, item))
                room.acquire()
                if stopped.is_set():
                    break
        except BaseException as error:
            failed: Future[Result] = Future()
            failed.set_exception(error)
            pending.put(failed)
        pending.put(None)

    Thread(target=feed, daemon=True).start()
    try:
        while future := pending.get():
            yield future.result()
            room.release()
    finally:
        stopped.set()
        room.release()
        pool.shutdown(cancel_futures=True)
