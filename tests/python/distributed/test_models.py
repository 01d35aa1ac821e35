"""Unmodified training, beside Gloo."""

import os
import signal

import pytest
import torch
import torch._dynamo  # which each rank would otherwise import, for its optimizer
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import fp16_compress_hook
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel


def train(model, make_input):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    losses = []
    for _ in range(4):
        optimizer.zero_grad()
        loss = model(make_input()).square().mean()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def mlp():
    return nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 16))


def data_parallel(rank):
    results = []
    for options, hook in [
        ({"bucket_cap_mb": 0.001}, None),
        ({"find_unused_parameters": True, "gradient_as_bucket_view": True}, None),
        ({"static_graph": True}, fp16_compress_hook if dist.get_world_size() == 2 else None),
    ]:
        model = DistributedDataParallel(nn.Sequential(mlp(), nn.BatchNorm1d(16)), **options)
        if hook:
            model.register_comm_hook(None, hook)
        results += [train(model, lambda: torch.randn(8, 16)), model.state_dict()]
    model = DistributedDataParallel(nn.Sequential(nn.Embedding(9, 16, sparse=True), mlp()))
    return [*results, train(model, lambda: torch.randint(9, [4])), model.state_dict()]


def test_data_parallel_on_two_ranks_has_the_same_bits(same_as_gloo):
    same_as_gloo(2, data_parallel)


def test_data_parallel_on_three_ranks_differs_only_in_rounding(same_as_gloo):
    same_as_gloo(3, data_parallel, rtol=1e-4, atol=1e-5)


def test_tensor_parallel_within_fully_sharded(same_as_gloo):
    def body(rank):
        mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("data", "tensor"))
        torch.manual_seed(0)
        plan = {"0": ColwiseParallel(), "2": RowwiseParallel()}
        models = [parallelize_module(mlp(), mesh["tensor"], plan) for _ in range(2)]
        fully_shard(models[1], mesh=mesh["data"])
        torch.manual_seed(mesh["data"].get_local_rank())
        losses = [train(model, lambda: torch.randn(8, 16)) for model in models]
        moved = distribute_tensor(torch.randn(5, 6), mesh, [Shard(0), Shard(1)])
        moved = moved.redistribute(mesh, [Replicate(), Shard(0)])
        weights = [p.detach().full_tensor() for model in models for p in model.parameters()]
        return [losses, weights, moved.to_local().clone()]

    same_as_gloo(4, body)


def test_a_peer_that_dies_in_training_is_named(on_ranks):
    def body(rank):
        model = DistributedDataParallel(mlp())
        train(model, lambda: torch.randn(8, 16))
        if rank:
            os.kill(os.getpid(), signal.SIGKILL)
        with pytest.raises(RuntimeError, match="rank 1 has died"):
            train(model, lambda: torch.randn(8, 16))

    on_ranks("rota", 2, body, [0, -signal.SIGKILL])
