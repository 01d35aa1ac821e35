"""PyTorch modules and tensors in stages. Workers import this file too."""

import pytest
import torch

import rota

VECTOR = {"dtype": "float32", "shape": [-1]}


class Layer(torch.nn.Module):
    def __init__(self, scale: float):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.tensor(scale))
        self.layers = torch.nn.Sequential(torch.nn.ReLU(inplace=True), torch.nn.Dropout())

    def forward(self, x):
        return self.layers(x) * self.scale


def facts(x: torch.Tensor, stage):
    fine = torch.get_num_threads() <= stage.cores and not torch.is_grad_enabled()
    return x.T, fine, torch.nn.Parameter(torch.ones(1))


async def has_gradients(x):
    return torch.is_grad_enabled()


@pytest.fixture(scope="module")
def job():
    layer = rota.Graph("layer")
    x = layer.input("x", "float32", [-1])
    for name, value in {"y": x, "z": layer.constant([-1, 1], "float32")}.items():
        layer.output(name, layer.stage(Layer, value, options={"scale": 2}, batch=4, **VECTOR))
        layer.output(f"{name}_input", -value)
    later = rota.Graph("later")
    flag = later.stage(has_gradients, later.input("x", "int64", []), dtype="bool", shape=[])
    later.output("y", flag)
    other = rota.Graph("facts")
    outputs = {"t": ("bfloat16", [-1, -1]), "fine": ("bool", []), "one": ("float32", [1])}
    values = other.stage(facts, other.input("x", "bfloat16", [-1, -1]), outputs=outputs)
    for name, value in zip(outputs, values, strict=True):
        other.output(name, value)
    with rota.Job(layer, other, later) as job:
        yield job


def test_a_module_may_change_its_input_in_place(job):
    x = torch.arange(-5000.0, 5000)
    for _ in range(2):
        outputs = job.model("layer")(x)
        assert torch.equal(torch.from_dlpack(outputs["y"]), x.relu() * 2)
        assert torch.equal(torch.from_dlpack(outputs["y_input"]), -x)
        assert (outputs["z"].tolist(), outputs["z_input"].tolist()) == ([0, 2], [1, -1])


def test_tensors_by_annotation(job):
    outputs = job.model("facts")([[1, 2], [3, 4]])
    assert [value.tolist() for value in outputs.values()] == [[[1, 3], [2, 4]], True, [1]]


def test_a_coroutine_has_no_gradients_either(job):
    assert job.model("later")(0)["y"].tolist() is False
