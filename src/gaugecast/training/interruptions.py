"""Signals do during a fit what they do outside it.

Left alone, Lightning turns Ctrl-C into exit status 1 and SIGTERM into status 0, and may leave Ctrl-C ignored.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from lightning import Callback, LightningModule, Trainer


class KeepSignals(Callback):
    def __init__(self) -> None:
        stops = (
            (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        )
        self.handlers = {number: signal.getsignal(number) for number in stops}

    def restore(self) -> None:
        for number, handler in self.handlers.items():
            if handler is not None:
                signal.signal(number, handler)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.restore()
        # It came in the moment for which Lightning's handler was in place.
        if trainer.received_sigterm:
            raise SystemExit(128 + signal.SIGTERM)


@contextmanager
def interruptible(trainer: Trainer) -> Iterator[None]:
    """For a call of `trainer.fit`."""
    signals = KeepSignals()
    trainer.callbacks.append(signals)  # type: ignore[attr-defined]
    try:
        yield
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise stop.__context__ from None
        raise
    finally:
        signals.restore()
