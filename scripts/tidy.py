"""Runs clang-tidy on the C++ sources that are among the files named, or that include one of them.

Most of its time goes on system headers, so the files of one folder that share their flags are
checked as one translation unit. Their file-local names must therefore differ. A source that has
passed in this build folder is not checked again until something that it reads has changed.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSED = BUILD / "tidy/passed"

Flags = tuple[str, ...]
# Each source, and the file that records its pass.
Sources = dict[Path, Path]

# Paths that the static analyzer follows in one function. Below its default, to save time.
ANALYZER_BUDGET = ("-Xclang", "-analyzer-config", "-Xclang", "max-nodes=10000")

# Highway's files include themselves once for each instruction set. The two functions are defined
# once in each program. Each family of CUDA kernels is one source already.
STANDS_ALONE = re.compile(
    r"HWY_TARGET_INCLUDE|^int main\(|added_backends\(\) \{|\.cu\"", re.MULTILINE
)

# Debian 12's dtl has a mistake in a function that we never call, and Clang refuses it unless it
# skips unused templates.
DTL_INCLUDE = "#include <dtl/dtl.hpp>"
DTL_FLAGS = ("-fdelayed-template-parsing", "-Wno-delayed-template-parsing-in-cxx20")


def flags_of(command: str) -> Flags:
    """Without warning options, which differ between Clang and GCC, or what only GCC reads."""
    words = shlex.split(re.sub(r"-include \S*cmake_pch\.hxx", "", command))
    flags = words[1 : words.index("-o")]
    return tuple(word for word in flags if not word.startswith(("-W", "--param=")))


def inputs_of_objects() -> dict[Path, set[Path]]:
    """The files that each object file's compilation read, as Ninja recorded it."""
    listing = subprocess.check_output(["ninja", "-C", BUILD, "-t", "deps"], text=True)
    inputs = {}
    for record in listing.strip().split("\n\n"):
        heading, *names = record.splitlines()
        paths = {Path(os.path.normpath(BUILD / name.strip())) for name in names}
        inputs[BUILD / heading.partition(": #deps")[0]] = paths
    return inputs


@cache
def digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def record_of_pass(source: Path, flags: Flags, inputs: set[Path]) -> Path:
    files = sorted({source, ROOT / ".clang-tidy", *inputs})
    words = [str(source), *flags, *map(digest, files)]
    return PASSED / hashlib.sha256(" ".join(words).encode()).hexdigest()


def sources_in(file: Path) -> list[Path]:
    """The build compiles most sources through a file that only includes them."""
    if file.parent.name != "Unity":
        return [file]
    return [Path(name) for name in re.findall(r'#include "(.*)"', file.read_text())]


def units(changed: set[Path]) -> dict[tuple[Path, Flags], Sources]:
    inputs_of = inputs_of_objects()
    grouped: dict[tuple[Path, Flags], Sources] = {}
    seen = set()
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        inputs = inputs_of.get(BUILD / words[words.index("-o") + 1], set())
        file = Path(entry["file"]).resolve()
        sources = sources_in(file)
        inputs = inputs - {file, *sources}  # Sources that are only compiled together.
        is_affected = not inputs.isdisjoint(changed)
        for source in sources:
            # Clang cannot parse CUDA 13. The kernels are checked where the emulation includes them.
            is_ours = BUILD not in source.parents or source.parent == BUILD / "tests/emulation"
            if (is_affected or source in changed) and source.suffix == ".cpp" and is_ours:
                text = source.read_text()
                place = source if STANDS_ALONE.search(text) else source.parent
                flags = flags_of(entry["command"]) + (DTL_FLAGS if DTL_INCLUDE in text else ())
                record = record_of_pass(source, flags, inputs)
                # A source that several programs compile is checked once.
                if source not in seen and not (inputs and record.exists()):
                    grouped.setdefault((place, flags), {})[source] = record
                seen.add(source)
    return grouped


def check(number: int, flags: Flags, sources: Sources) -> bool:
    unit = next(iter(sources))
    if len(sources) > 1:
        # By this name, the static analyzer also looks into the included files.
        unit = BUILD / "tidy" / f"UnifiedSource{number}.cpp"
        unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
    config = f"--config-file={ROOT / '.clang-tidy'}"
    done = subprocess.run(
        ["clang-tidy-19", "--quiet", config, str(unit), "--", *flags, *ANALYZER_BUDGET],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(re.sub(r"\d+ warnings? generated\.\n", "", done.stdout), end="", flush=True)
    if done.returncode == 0:
        for record in sources.values():
            record.touch()
    return done.returncode == 0


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    changed = {Path(name).resolve() for name in sys.argv[1:]}
    longest_first = sorted(units(changed).items(), key=lambda unit: -len(unit[1]))
    print(f"{sum(len(sources) for _, sources in longest_first)} sources to check", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        checks = [
            pool.submit(check, number, flags, sources)
            for number, ((_, flags), sources) in enumerate(longest_first)
        ]
    return 0 if all(done.result() for done in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
