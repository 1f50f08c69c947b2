"""Tells the build of this machine's NVIDIA GPUs, and of the CUDA that suits their driver."""

import argparse
import ctypes

# The toolkit for each major version. It runs on every driver for that one or a later one.
TOOLKITS = {12: "12.9", 13: "13.0"}
OLDEST_CAPABILITY = 75


def ask_driver() -> tuple[int, list[int]]:
    """The CUDA that it supports, and the compute capabilities of the cards that opscope can use."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0, []

    def ask(function: str, *arguments: int) -> int:
        answer = ctypes.c_int()
        driver[function](ctypes.byref(answer), *arguments)
        return answer.value

    if driver.cuInit(0) != 0:
        return 0, []
    major, minor = 75, 76  # The attributes of the compute capability.
    cards = [ask("cuDeviceGet", index) for index in range(ask("cuDeviceGetCount"))]
    capabilities = {
        10 * ask("cuDeviceGetAttribute", major, card) + ask("cuDeviceGetAttribute", minor, card)
        for card in cards
    }
    usable = sorted(number for number in capabilities if number >= OLDEST_CAPABILITY)
    return ask("cuDriverGetVersion") // 1000, usable


def choose(built_with: int) -> int:
    """The major version to fetch, or 0 if there is no need. `built_with` is 0 without a toolkit."""
    supported, cards = ask_driver()
    if not cards or 0 < built_with <= supported:
        return 0
    return max((major for major in TOOLKITS if major <= supported), default=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("choose", help=choose.__doc__).add_argument("built_with", type=int)
    commands.add_parser("cards", help="Prints their compute capabilities for CMake, or none.")
    arguments = parser.parse_args()
    if arguments.command == "choose":
        print(choose(arguments.built_with))
    else:
        print(";".join(map(str, ask_driver()[1])) or "none")


if __name__ == "__main__":
    main()
