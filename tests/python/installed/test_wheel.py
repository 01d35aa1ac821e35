"""What pip has installed, used from outside the source tree."""

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rota
from support import SOURCE

COMMAND = Path(sys.executable).with_name("rota")


@pytest.fixture
def run(tmp_path):
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "ROTA_PROGRAM")}
    return lambda *words: subprocess.check_output(words, cwd=tmp_path, env=environment, text=True)


def test_the_command_and_the_package_are_one_release(run):
    assert importlib.metadata.version("rota") == rota.__version__
    assert run(COMMAND, "--version") == f"rota {rota.__version__}\n"
    assert run(sys.executable, "-m", "rota", "--version") == f"rota {rota.__version__}\n"


def test_the_command_and_the_package_start_jobs(run, tmp_path):
    for name in ("halves.yaml", "collatz.py"):
        shutil.copy(SOURCE / "docs/examples" / name, tmp_path)
    assert json.loads(run(COMMAND, "run", "halves.yaml", "--input", "x=[[1,2]]")) == {"y": [[5, 4]]}
    assert run(sys.executable, "collatz.py").endswith("] 8\n")


def test_pytorch_finds_the_backend_without_an_import(run):
    (point,) = importlib.metadata.entry_points(group="torch.distributed.backends", name="rota")
    assert point.value == "rota.torch:register"
    script = """if 1:
        import torch.distributed as dist
        dist.init_process_group("rota", store=dist.HashStore(), rank=0, world_size=1)
        dist.barrier()
        print(dist.get_backend())
    """
    assert run(sys.executable, "-c", script) == "rota\n"


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="rota bench needs two CPUs")
def test_the_benchmarks_run(run):
    lines = run(COMMAND, "bench", "torch", "request_python", "--no-peers", "--json").splitlines()
    rows = [(row["name"], row["bytes"]) for row in map(json.loads, lines)]
    assert rows == [("torch", 16 << 10), ("torch", 1 << 20), ("request_python", 16)]
