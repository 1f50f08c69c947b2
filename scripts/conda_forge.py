"""Fetches ready builds from conda-forge: NVIDIA's toolkit, oneDNN, and micromamba."""

import argparse
import asyncio
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import rattler
from gpus import TOOLKITS

CUDA_PACKAGES = (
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

# oneDNN needs newer runtimes than many systems have, so its own go with it.
ONEDNN_FILES = ("libdnnl.so.3", "libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1")


async def install(
    title: str, wanted: list[str], takes: Callable[[str], bool], folder: Path, work: Path
) -> None:
    """Of what they depend on, it takes only some. The packages stay unpacked in `work`."""
    solved = await rattler.solve(
        ["conda-forge"],
        wanted,
        gateway=rattler.Gateway(cache_dir=work / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    records = [record for record in solved if takes(record.name.normalized)]
    megabytes = sum(record.size for record in records) / 1e6
    print(f"Downloading {title} from conda-forge: {megabytes:,.0f} MB.", file=sys.stderr)
    await rattler.install(
        records, folder, cache_dir=work / "packages", show_progress=sys.stderr.isatty()
    )


def keep_licences(work: Path, pattern: str, folder: Path) -> None:
    for package in (work / "packages").glob(pattern):
        for licences in (package / "info/licenses", package / "share/licenses"):
            if licences.is_dir():
                shutil.copytree(licences, folder / "licences" / package.name, dirs_exist_ok=True)


def suit_the_c_library(folder: Path) -> None:
    """glibc has sinpi and cospi from 2.41 on, and CUDA 12 declares them in another way."""
    if tuple(map(int, platform.libc_ver()[1].split("."))) >= (2, 41):
        header = folder / "targets/x86_64-linux/include/crt/math_functions.h"
        declaration = r"(?m)^(extern .* (?:sin|cos)pif?\(\w+ x\));"
        header.write_text(re.sub(declaration, r"\1 noexcept(true);", header.read_text()))


async def fetch_cuda(major: int, only_to_build: bool, folder: Path, work: Path) -> None:
    def takes(name: str) -> bool:
        return name.startswith(NVIDIA_PREFIXES) and not (only_to_build and name in ONLY_FOR_RUNNING)

    version = TOOLKITS[major]
    title = (
        f"NVIDIA's compiler and {'headers' if only_to_build else 'libraries'} for CUDA {version}"
    )
    await install(title, [f"cuda-version={version}", *CUDA_PACKAGES], takes, folder, work)
    suit_the_c_library(folder)
    keep_licences(work, "cuda-cudart-static*/", folder)  # The module has that compiled into it.
    (folder / "finished").touch()


async def fetch_files(spec: str, files: list[str], folder: Path, work: Path) -> None:
    """Makes `folder` in one step, with just these files and the licences of their packages."""
    await install(spec.split()[0], [spec], lambda _: True, work / "all", work)
    kept = work / "kept"
    kept.mkdir()
    for file in files:
        shutil.copy(work / "all" / file, kept)
    keep_licences(work, "*/", kept)
    kept.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("cuda", "onednn", "micromamba"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("major", type=int, nargs="?", choices=TOOLKITS, help="of CUDA")
    parser.add_argument("--only-to-build", action="store_true", help="CUDA without its libraries")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        work = Path(scratch)
        if arguments.part == "cuda":
            job = fetch_cuda(arguments.major, arguments.only_to_build, folder, work)
        elif arguments.part == "onednn":
            files = [f"lib/{name}" for name in ONEDNN_FILES]
            job = fetch_files("onednn 3.13.* omp_*", files, folder, work)
        else:
            job = fetch_files("micromamba ==2.9.0 0", ["bin/micromamba"], folder, work)
        try:
            asyncio.run(job)
        except Exception as error:  # rattler's have no common base.
            sys.exit(f"conda-forge did not give {arguments.part}: {error}")


if __name__ == "__main__":
    main()
