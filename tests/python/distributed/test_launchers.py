"""The backend under each way of starting ranks."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support import PATIENCE

TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=3", "--master-addr=127.0.0.1"]


@pytest.mark.parametrize("launcher", ["rota launch", "torchrun", "multiprocessing"])
def test_the_job_outlasts_rank_0_and_then_ends(launcher):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = {
        "rota launch": ["-m", "rota", "launch", "-n", "3"],
        "torchrun": [*TORCHRUN, f"--master-port={port}"],
        "multiprocessing": [],
    }[launcher]
    # The output ends only when the supervisor, which has it too, has exited.
    printed = subprocess.check_output(
        [sys.executable, *words, Path(__file__).with_name("ranked.py")],
        env=os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)},
        text=True,
        timeout=2 * PATIENCE,
    )
    assert printed == "total 6.0\n" * 2


def test_ranks_on_two_hosts_meet_through_the_store():
    """Run by hand, the script tries uneven hosts and the real launchers too."""
    status = subprocess.call(
        [Path(__file__).with_name("hosts.sh"), "0011"],
        env=os.environ | {"PYTHON": sys.executable},
        timeout=2 * PATIENCE,
    )
    if status == 77:
        pytest.skip("there are no network namespaces")
    assert status == 0
