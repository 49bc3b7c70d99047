"""The command as a process of its own."""

import gc
import os
import signal
import sys


def program() -> int:
    # Imports and the report make many lasting objects, and searching them for garbage takes a quarter of a short run.
    # So only the analysis and simulations collect it, and seldom.
    gc.disable()
    gc.set_threshold(100_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # fits use one, and the others would spin as they start
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as on Ctrl-C: stop the workers and tidy up
    from mireport.cli.app import main

    status = main()
    gc.freeze()  # or the interpreter searches them once more as it ends
    return status


if __name__ == "__main__":
    sys.exit(program())
