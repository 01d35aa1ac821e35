"""Holds the manual to the installed product: its links, its flags, its graphs and its commands.

A shell block is run if it uses docs/examples and needs no download, and a Python block if it is a
whole program. A comment after a command is what that must print, if it looks like output.

Usage: manual.py SOURCE, with rota on the PATH.
"""

import functools
import importlib.util
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(sys.argv[1]).resolve()
PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/**/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
# These are run by the stages of tools/test, or by tests that bring what they need.
ELSEWHERE = re.compile(r"\b(tools/|autoreconf|pip |python|mpirun|srun|rota bench)")
# A server that a block starts gets a free port, and is stopped after it.
SERVE = r"""coproc { exec \1 --http 0; }; server=$COPROC_PID; trap "kill $server; wait" EXIT
read -r line <&"${COPROC[0]}"; at=${line##*/}; curl() { command curl -fsS "$@"; }"""
DOWNLOADS = {path.parent.name for path in SOURCE.glob("docs/examples/*/requirements.txt")}
CAN_IMPORT = all(map(importlib.util.find_spec, ["rota", "numpy"]))
problems = []


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def check_links(page):
    for path, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((\S+?)\)", FENCE.sub("", page.read_text()))
    ):
        target = page.parent / path if path else page
        if "://" not in path and (
            not target.exists() or (anchor and anchor not in anchors_of(target))
        ):
            problems.append(f"{page}: no {path}#{anchor}")


@functools.cache
def help_of(command):
    return subprocess.run(["rota", command, "--help"], capture_output=True, text=True).stdout


def check_flags(page, block):
    for command, rest in re.findall(r"(?:^|[\s$])rota ([a-z]+)\b([^#|\n]*)", block):
        own = re.split(r"\S+\.py\b| \./", rest)[0]  # What follows a program is that program's.
        for flag in ["Usage", *re.findall(r"--[a-z-]+", own)]:
            if flag not in help_of(command):
                problems.append(f"{page}: rota {command} has no {flag}")


def run(page, script, folder, wanted=()):
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, text=True)
    if done.returncode or not all(text in done.stdout for text in wanted):
        problems.append(f"{page}:\n{script}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


def run_commands(page, block, folder):
    lines = [line for line in block.splitlines() if not ELSEWHERE.search(line)]
    script = "\n".join(lines)
    if "docs/examples" not in script or any(f"examples/{name}/" in script for name in DOWNLOADS):
        return 0
    script = re.sub(r"^(rota serve .*) &$", SERVE, script, flags=re.M)
    script = script.replace("localhost:8000", "$at")
    run(page, script, folder, re.findall(r"  # (\{.*|\w+ = .*)", script))
    return 1


def run_program(page, block, folder):
    if "import rota" not in block or "rota.Job(" not in block or not CAN_IMPORT:
        return 0
    (folder / "shown.py").write_text(block)
    run(page, f"'{sys.executable}' shown.py", folder)
    return 1


def plan_graph(page, block, folder):
    is_whole = re.search(r"^outputs:", block, re.M) and re.search(r"^inputs:", block, re.M)
    if not is_whole or re.search(r"Stage|model\.safetensors|/task:", block):
        return 0
    (folder / "docs/examples/shown.yaml").write_text(block)
    run(page, "rota plan docs/examples/shown.yaml", folder)
    return 1


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    shutil.copytree(SOURCE / "docs/examples", folder / "docs/examples")
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    runs = plans = 0
    for page in PAGES:
        check_links(page)
        for language, block in FENCE.findall(page.read_text()):
            if language in ("sh", "console"):
                check_flags(page, block)
            runs += language == "sh" and run_commands(page, block, folder)
            runs += language == "python" and run_program(page, block, folder)
            plans += language == "yaml" and plan_graph(page, block, folder)

print(f"{len(PAGES)} pages: ran {runs} blocks, and planned {plans} graphs")
assert runs and plans
sys.exit("\n".join(problems) or None)
