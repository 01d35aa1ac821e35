"""Importing this adds the backend "rota" to torch.distributed, for CPU tensors."""

import torch.distributed as dist

from rota.torch._group import ProcessGroupRota

__all__ = ["ProcessGroupRota", "register"]


def register() -> None:
    dist.Backend.register_backend(
        "rota", lambda options, _: ProcessGroupRota(options), extended_api=True, devices=["cpu"]
    )


register()
