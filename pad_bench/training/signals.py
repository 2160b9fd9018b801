"""Defers Ctrl-C and SIGTERM, so that a training can finish its step and save a checkpoint."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM]
if sys.platform == "win32":
    STOP_SIGNALS.append(signal.SIGBREAK)  # the only signal that a launcher can send there


@contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Hold back SIGINT and SIGTERM until the end of the block, and then deliver the first one.

    Yields the list of the signals received so far, which the block should check to stop early.
    """
    received: list[int] = []

    def record(number: int, frame: object) -> None:
        received.append(number)

    previous_handlers = {}
    if threading.current_thread() is threading.main_thread():  # no other thread may set handlers
        for number in STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                previous_handlers[number] = signal.signal(number, record)
    try:
        yield received
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
    if received:
        signal.raise_signal(received[0])
        # If the original handler returns, an unfinished training must not pass for a finished one.
        raise InterruptedError("A signal stopped the training.")
