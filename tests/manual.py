"""Holds the manual to the programs.

manual.py BUILD guide NAME   runs every command that the guide shows
manual.py BUILD man          checks the man page's commands and options
manual.py BUILD links        checks the links between the pages
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SKIPPED = 77
# The Python packages that a guide says it needs, for those of its commands that have a given word.
NEEDS = {"my-operator": ("numpy, torch", ""), "my-model": ("onnx, onnxruntime", "--end-to-end")}
# What stands in for ssh, whose server is this machine, and for a user who closes the window.
STAND_INS = {
    "ssh": 'exec sh -c "${!#}"',
    "opscope-gui": 'exec "$PROGRAMS/opscope-gui" "$@" --quit',
    "python3": 'exec "$PYTHON" "$@"',
}


def commands_in(guide: str, folder: Path) -> list[tuple[str, str]]:
    """Each with the output that is shown for it. The files that the reader is to save are saved."""
    commands = []
    for lead, language, body in re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)```", guide, re.DOTALL):
        if saved := re.search(r"Save this as `(.+?)`", lead):
            (folder / saved[1]).write_text(body)
        elif language == "sh":
            commands += [(line, "") for line in body.splitlines()]
        else:
            commands += re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE)
    return commands


def allowed_statuses(command: str, shown: str) -> set[int]:
    if "--fail-above" in command:
        return {0, 1, 3}  # The verdict depends on the times.
    return {1} if re.search(r"\d wrong", shown) else {0}


def follow_guide(build: Path, name: str) -> list[str]:
    python = os.environ.get("OPSCOPE_TEST_PYTHON", "/usr/bin/python3")
    needs, word = NEEDS.get(name, ("sys", ""))
    lacks = subprocess.run([python, "-c", f"import {needs}"], capture_output=True).returncode
    if lacks and "OPSCOPE_TEST_PYTHON" in os.environ:
        return [f"{python} lacks {needs}"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "docs").symlink_to(ROOT / "docs")
        (folder / "bin").mkdir()
        for program, line in STAND_INS.items():
            (folder / "bin" / program).write_text(f"#!/bin/bash\n{line}\n")
            (folder / "bin" / program).chmod(0o755)
        variables = os.environ | {
            "PATH": f"{folder}/bin:{build}/bin:{os.environ['PATH']}",
            "PROGRAMS": f"{build}/bin",
            "PYTHON": python,
            "OPSCOPE_SSH": f"{folder}/bin/ssh",
            "OPSCOPE_WORKER": f"{build}/tests/scripted_worker",
            "QT_QPA_PLATFORM": "offscreen",
            **{f"XDG_{kind}_HOME": scratch for kind in ("CACHE", "CONFIG", "DATA")},
        }
        commands = commands_in((ROOT / f"docs/guides/{name}.md").read_text(), folder)
        faults = [] if commands else ["The guide shows no command."]
        for command, shown in commands:
            print("$", command, flush=True)
            if lacks and word in command:
                print(f"This is skipped, since {python} lacks {needs}.")
                continue
            done = subprocess.run(
                ["bash", "-c", command], cwd=folder, env=variables, capture_output=True, text=True
            )
            if done.returncode not in allowed_statuses(command, shown):
                faults.append(f"{command} exited with {done.returncode}:\n{done.stderr}")
    if lacks and not faults:
        sys.exit(SKIPPED)
    return faults


def check_man_page(build: Path) -> list[str]:
    def offered(program: str, *words: str) -> set[str]:
        command = [str(build / "bin" / program), "--complete", *words]
        return set(subprocess.check_output(command, text=True).split())

    commands: list[tuple[str, ...]] = [(name,) for name in offered("opscope", "")]
    commands += [(*outer, name) for outer in commands for name in offered("opscope", *outer, "")]
    options = offered("opscope-gui", "-").union(*(offered("opscope", *c, "-") for c in commands))
    page = re.sub(r"\\f[BIRP]", "", (ROOT / "resources/opscope.1").read_text()).replace("\\-", "-")
    named = set(re.findall(r"--[a-z][a-z-]*", page))
    unnamed = {command[-1] for command in commands} - set(re.findall(r"[a-z-]+", page))
    return [f"The man page lacks the command {name}." for name in sorted(unnamed)] + [
        f"The man page has {name}, which no program takes." for name in sorted(named - options)
    ]


def check_links() -> list[str]:
    def anchors(page: Path) -> list[str]:
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", line.lower()).replace(" ", "-") for line in headings]

    faults = []
    for page in (*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")):
        for file, anchor in re.findall(r"\]\((?!https:)([^)# ]*)#?([^) ]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                faults.append(f"{page.name} links to {file}#{anchor}, which is not there.")
    return faults


def main(build: Path, check: str, *names: str) -> None:
    if check == "guide":
        faults = follow_guide(build, *names)
    else:
        faults = check_man_page(build) if check == "man" else check_links()
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
