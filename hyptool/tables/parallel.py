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
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else MOST_THREADS
THREADS = min(MOST_THREADS, _CORES)
ITEMS_AHEAD = THREADS + 2  # bounds the memory, yet leaves each thread an item to go on with
LARGE_ALLOCATION = 30 << 20  # bytes; just under the 32 MB up to which glibc raises its M_MMAP_THRESHOLD


def ordered_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yields `function(item)` for each item, computed on a pool of threads.

    Results and errors come in the order of the items, each as soon as it is ready. The items are fetched on
    a thread of their own, so a pipe that pauses holds back no result.
    """
    # Once it has freed so large a block, glibc reuses memory instead of mapping fresh pages for each array.
    np.empty(LARGE_ALLOCATION, np.uint8)
    pending: SimpleQueue[Future[Result] | None] = SimpleQueue()  # None marks the end
    free_slots = Semaphore(ITEMS_AHEAD)
    stopped = Event()
    pool = ThreadPoolExecutor(THREADS)

    def submit_items() -> None:
        try:
            for item in items:
                pending.put(pool.submit(function, item))
                free_slots.acquire()
                if stopped.is_set():
                    break
        except BaseException as error:  # in fetching an item; raised after the results before it
            failed: Future[Result] = Future()
            failed.set_exception(error)
            pending.put(failed)
        pending.put(None)

    Thread(target=submit_items, daemon=True).start()
    try:
        while future := pending.get():
            yield future.result()
            free_slots.release()
    finally:
        stopped.set()
        free_slots.release()  # wakes the fetching thread, so that it can stop
        pool.shutdown(cancel_futures=True)
