"""Chooses a CUDA for this machine's driver, and fetches NVIDIA's builds of it from conda-forge."""

import argparse
import asyncio
import ctypes
import sys
import tempfile
from pathlib import Path

# The toolkit for each major version. It runs on every driver for that one or a later one.
TOOLKITS = {12: "12.9", 13: "13.0"}
OLDEST_CAPABILITY = (7, 5)

PACKAGES = (
    "cuda-nvcc-impl",
    "cuda-cudart-static",
    "cuda-nvrtc-dev",
    "cuda-nvtx-dev",
    "cuda-sanitizer-api",
    "libcublas-dev",
    "libcudnn-dev>=9.10,<9.21",
)
# The module links none of these, so building it needs only their headers.
ONLY_FOR_RUNNING = ("cuda-nvrtc", "cuda-sanitizer-api", "libcublas", "libcudnn")
# What else they ask for, such as a C++ compiler and its runtime, is the system's.
NVIDIA_PREFIXES = ("cuda-", "libcu", "libnv")


def driver_major() -> int:
    """The CUDA that the driver supports, or 0 without a driver or a card that opscope can use."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0

    def ask(function: str, *arguments: int) -> int:
        answer = ctypes.c_int()
        driver[function](ctypes.byref(answer), *arguments)
        return answer.value

    if driver.cuInit(0) != 0:
        return 0
    major, minor = 75, 76  # The attributes of the compute capability.
    cards = [ask("cuDeviceGet", index) for index in range(ask("cuDeviceGetCount"))]
    capabilities = [
        (ask("cuDeviceGetAttribute", major, card), ask("cuDeviceGetAttribute", minor, card))
        for card in cards
    ]
    is_usable = any(capability >= OLDEST_CAPABILITY for capability in capabilities)
    return ask("cuDriverGetVersion") // 1000 if is_usable else 0


def choose(built_with: int) -> int:
    """The major version to fetch, or 0 if there is no need. `built_with` is 0 without a toolkit."""
    supported = driver_major()
    if 0 < built_with <= supported:
        return 0
    return max((major for major in TOOLKITS if major <= supported), default=0)


async def fetch(major: int, folder: Path, only_to_build: bool) -> None:
    import rattler  # Only a fetch needs it.

    wanted = [f"cuda-version={TOOLKITS[major]}", *PACKAGES]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as downloads:
        solved = await rattler.solve(
            ["conda-forge"],
            wanted,
            gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        records = [
            record
            for record in solved
            if record.name.normalized.startswith(NVIDIA_PREFIXES)
            and not (only_to_build and record.name.normalized in ONLY_FOR_RUNNING)
        ]
        megabytes = sum(record.size for record in records) / 1e6
        print(
            f"Downloading {megabytes:,.0f} MB from conda-forge into {folder}: NVIDIA's compiler"
            f" and {'headers' if only_to_build else 'libraries'} for CUDA {TOOLKITS[major]}.",
            file=sys.stderr,
            flush=True,
        )
        await rattler.install(
            records,
            folder,
            cache_dir=Path(downloads, "packages"),
            show_progress=sys.stderr.isatty(),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("choose", help=choose.__doc__).add_argument("built_with", type=int)
    fetching = commands.add_parser("fetch", help="Fetches it, and prints CMake's options for it.")
    fetching.add_argument("major", type=int, choices=TOOLKITS)
    fetching.add_argument("folder", type=Path)
    fetching.add_argument("--only-to-build", action="store_true", help="without the libraries")
    arguments = parser.parse_args()
    if arguments.command == "choose":
        print(choose(arguments.built_with))
        return
    folder = arguments.folder.resolve()
    finished = folder / "finished"
    if not finished.exists():
        try:
            asyncio.run(fetch(arguments.major, folder, arguments.only_to_build))
        except Exception as error:  # rattler's have no common base.
            sys.exit(f"CUDA could not be fetched from conda-forge: {error}")
        finished.touch()
    print(f"-DCUDAToolkit_ROOT={folder}/targets/x86_64-linux")
    print(f"-DCUDAToolkit_NVCC_EXECUTABLE={folder}/bin/nvcc")
    print(f"-DCUDNN_ROOT={folder}")


if __name__ == "__main__":
    main()
