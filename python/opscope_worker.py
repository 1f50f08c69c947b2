"""A worker for a Python kernel. opscope starts it in the user's own interpreter.

It loads opscope's worker as a library, which then plans, times and watches the launches as it does
for a kernel in C, and calls back into this process for each step.
"""

import ctypes
import os
import sys
from pathlib import Path

from opscope_bridge.service import Service


def restart_on_packed_c_library(library: str, supervisor: str) -> None:
    """Returns only if opscope has none with it, or if this process runs on that already."""
    root = Path(library).parents[2]
    loader = root / "bin/ld-linux-x86-64.so.2"
    if loader.exists() and not loader.samefile("/proc/self/exe"):
        path = ":".join(filter(None, (str(root / "lib/libc"), os.environ.get("LD_LIBRARY_PATH"))))
        # A virtual environment is known by the link's name, and Python's libraries by its target.
        python = ["--argv0", sys.executable, os.path.realpath(sys.executable), "-B", "-u"]
        script = [__file__, library, supervisor]
        os.execv(loader, [str(loader), "--library-path", path, *python, *script])


def main(library: str, supervisor: str) -> None:
    try:
        worker = ctypes.CDLL(library)
    except OSError as error:
        if "GLIBC_" in str(error):
            restart_on_packed_c_library(library, supervisor)
        sys.exit(f"{sys.executable} cannot load opscope's worker: {error}")
    service = Service()
    ask = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)(service.ask)
    launch = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(service.launch)
    # An ordinary exit would wait for any thread that the kernel has left running.
    os._exit(worker.opscope_run_worker(supervisor.encode(), ask, launch))


if __name__ == "__main__":
    main(sys.argv.pop(1), sys.argv.pop(1))
