"""A worker for a Python kernel. opscope starts it in the user's own interpreter.

It loads opscope's worker as a library, which then plans, times and watches the launches as it does
for a kernel in C, and calls back into this process for each step.
"""

import ctypes
import os
import sys

from opscope_bridge.service import Service


def main(library: str, supervisor: str) -> None:
    try:
        worker = ctypes.CDLL(library)
    except OSError as error:
        sys.exit(f"{sys.executable} cannot load opscope's worker: {error}")
    service = Service()
    ask = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(service.ask)
    launch = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(service.launch)
    # An ordinary exit would wait for any thread that the kernel has left running.
    os._exit(worker.opscope_run_worker(supervisor.encode(), ask, launch))


if __name__ == "__main__":
    main(sys.argv.pop(1), sys.argv.pop(1))
