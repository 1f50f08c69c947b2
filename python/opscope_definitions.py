"""Works out the shapes, inputs and right answers of the operators that a user has defined.

engine/supervisor/definitions is the other end, and sends a line of JSON for each request.
"""

from __future__ import annotations

import json
import os
from pathlib import Path

from opscope_bridge.definitions.service import Service

SOCKET = 3


def main() -> None:
    # When memory runs out, the system is to end this process and not the window.
    Path("/proc/self/oom_score_adj").write_text("1000")
    service = Service()
    with os.fdopen(SOCKET, "rb") as requests, os.fdopen(os.dup(SOCKET), "w") as replies:
        for line in requests:
            print(json.dumps(service.answer(json.loads(line))), file=replies, flush=True)


if __name__ == "__main__":
    main()
