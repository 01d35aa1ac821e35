import functools
import os
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist

import rota.torch  # noqa: F401
from support import PATIENCE, run_forked

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
torch.set_num_threads(1)


@pytest.fixture
def on_ranks(tmp_path):
    """Runs `body(rank)` on every rank of a new default group, and returns what each returned."""

    def run(backend, size, body, exits=None):
        def play(rank):
            # After a fork torch rebuilds its thread pool on first use, with no lock. If autograd's
            # threads get there first, they race.
            torch.set_num_threads(1)
            store = f"file://{tmp_path}/{backend}"
            dist.init_process_group(backend, store, timedelta(seconds=PATIENCE), size, rank)
            torch.manual_seed(rank)
            torch.save(body(rank), tmp_path / str(rank))
            dist.destroy_process_group()

        exits = exits or [0] * size
        assert run_forked(*(functools.partial(play, rank) for rank in range(size))) == exits
        return [torch.load(tmp_path / str(rank)) for rank in range(size) if not exits[rank]]

    return run


@pytest.fixture
def same_as_gloo(on_ranks):
    def compare(size, body, **tolerances):
        expected = on_ranks("gloo", size, body)
        assert all(expected)
        exact = {"rtol": 0, "atol": 0}
        torch.testing.assert_close(on_ranks("rota", size, body), expected, **(tolerances or exact))

    return compare
