#!/usr/bin/env python3
"""Checks the models with spin: each passes with the source's orderings, and every mutant fails.

A mutant has one ordering relaxed, or one of the model's BUG_ switches on.
Usage: check.py [MODEL]...
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.dont_write_bytecode = True
import source  # noqa: E402

HERE = Path(__file__).resolve().parent
AUTOMAKE_SKIP = 77

# Each model, and the orderings that it uses but leaves to another to prove necessary.
MODELS = {"ring": [], "wake": ["PUBLISH", "PEEK"]}


def run(command, folder, **environment):
    result = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    if result.returncode:
        sys.exit(f"{shlex.join(command)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def mutants_of(model, orderings):
    names = dict.fromkeys(re.findall(r"\b[A-Z_]+\b", (HERE / f"{model}.pml").read_text()))
    return [
        name
        for name in names
        if name.startswith("BUG_")
        or (orderings.get(name, "RELAXED") != "RELAXED" and name not in MODELS[model])
    ]


def build_verifier(model, orderings, mutants, folder):
    macros = dict(orderings)
    for number, name in enumerate(mutants, 1):
        relaxed = f" -> RELAXED : {orderings[name]}" if name in orderings else ""
        macros[name] = f"(mutant == {number}{relaxed})"
    lines = [f"#define {name} {value}\n" for name, value in macros.items()]
    Path(folder, "main.pml").write_text("".join(lines) + f'#include "{HERE / model}.pml"\n')
    compiler = shlex.split(os.environ.get("ROTA_CC", "cc"))
    # -o2 keeps spin from taking a variable that only C code writes out of the model.
    run(["spin", f"-P{shlex.join(compiler)} -E -x c", "-o2", "-a", "main.pml"], folder)
    run([*compiler, "-w", "-O1", "-DSAFETY", "-DNOFAIR", "-o", "pan", "pan.c"], folder)


def verify(number, folder):
    """The assertion that fails, or None, and the number of states that were searched."""
    # -E: a process may wait for ever. The models assert what must not be waited for.
    output = run(["./pan", "-E", "-n", "-w22", "-m100000"], folder, MUTANT=str(number))
    violation = re.search(r"assertion violated +(.*) \(at depth", output)
    complete = "errors: 0" in output and not re.search("too small|not completed", output)
    if not complete and (not violation or "invalid array index" in output):
        sys.exit(f"the search went wrong:\n{output}")
    return violation and violation[1], re.search(r"(\S+) states, stored", output)[1]


def check(model, orderings):
    """Whether all is well, and a report."""
    mutants = mutants_of(model, orderings)
    with tempfile.TemporaryDirectory() as folder:
        build_verifier(model, orderings, mutants, folder)
        violation, states = verify(0, folder)
        if violation:
            return False, f"{model}: FAILS as it is in the source: {violation}"
        passed, report = True, f"{model}: holds in all {states} states"
        for number, name in enumerate(mutants, 1):
            violation, _ = verify(number, folder)
            label = f"{name} relaxed" if name in orderings else name
            report += f"\n  {label}: " + (f"caught by {violation}" if violation else "NOT CAUGHT")
            passed &= bool(violation)
        return passed, report


def main():
    try:
        orderings = source.orderings()
    except source.Drift as drift:
        sys.exit(f"{drift}\nBring the models in {HERE} into line, and then source.py.")
    if not shutil.which("spin"):
        print("skipped: spin is not installed")
        return AUTOMAKE_SKIP
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda model: check(model, orderings), sys.argv[1:] or MODELS))
    print("\n".join(report for _, report in results))
    return 0 if all(passed for passed, _ in results) else 1


if __name__ == "__main__":
    sys.exit(main())
