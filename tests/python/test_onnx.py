"""ONNX models as stages and as graphs, on the runtime of the onnxruntime wheel."""

import importlib.util
import json
import os
import subprocess
import sys

import numpy
import pytest
from onnx_file import node, port, weight, write

import rota

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("onnxruntime"), reason="ONNX Runtime is not installed"
)
WEIGHTS = numpy.arange(6, dtype="float32").reshape(2, 3) - 2

MODELS = {
    "layer": (
        [port("x:0", "float32", "n", 2)],
        [node("MatMul", ["x:0", "w"], "sum"), node("Relu", ["sum"], "y")],
        [port("y", "float32", "n", 3), port("sum", "float32", "n", 3)],
        [weight("w", WEIGHTS)],
    ),
    "fixed": (
        [port("model", "float32", 2)],
        [node("Neg", ["model"], "y")],
        [port("y", "float32", 2), port("model", "float32", 2), port("w", "float32", 2, 3)],
        [weight("w", WEIGHTS)],
    ),
    # The name of its output's size is a lie.
    "twice": (
        [port("x", "int64", "n")],
        [node("Concat", ["x", "x"], "y", axis=0)],
        [port("y", "int64", "n")],
    ),
    "softmax": (
        [port("x", "float32", "n")],
        [node("Softmax", ["x"], "y", axis=0)],
        [port("y", "float32", "n")],
    ),
    "pick": (
        [port("words", "bytes", None), port("places", "int64", None)],
        [node("Gather", ["words", "places"], "y")],
        [port("y", "bytes", None)],
    ),
    "float8": ([port("x", "float8", 1)], [], [port("x", "float8", 1)]),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {name: write(folder / f"{name}.onnx", *parts) for name, parts in MODELS.items()}


def layer_graph(files, name, **keys):
    graph = rota.Graph(name)
    x = graph.input("x", "float32", [-1, 2])
    graph.output("y", graph.stage(files["layer"], x, **{"outputs": ["y"]} | keys))
    return graph


@pytest.fixture(scope="module")
def job(files):
    graphs = [
        layer_graph(files, "stacked", batch=4, delay_us=20000, outputs={"y": ("float32", [-1, 3])}),
        layer_graph(files, "listed", batch=4, stack=False, options={"threads": 2}),
    ]
    with rota.Job(*graphs, *(file for name, file in files.items() if name != "float8")) as job:
        yield job


def test_a_model_is_a_graph_with_its_ports(job):
    model = job.model("layer")
    assert model.inputs == (("x_0", "float32", (-1, 2)),)
    assert model.outputs == (("y", "float32", (-1, 3)), ("sum", "float32", (-1, 3)))
    for rows in (1, 0, 5000):
        x = numpy.arange(rows * 2, dtype="float32").reshape(rows, 2) % 7
        outputs = model(x)
        assert numpy.array_equal(outputs["sum"], x @ WEIGHTS)
        assert numpy.array_equal(outputs["y"], numpy.maximum(x @ WEIGHTS, 0))


def test_an_output_may_be_an_input_or_a_weight(job):
    for x in ([1, -2], [3, 4]):
        outputs = {name: value.tolist() for name, value in job.model("fixed")(x).items()}
        assert outputs == {"y": [-x[0], -x[1]], "model": x, "w": WEIGHTS.tolist()}


def test_wrongly_named_sizes_do_no_harm(job):
    for x in ([], [1, 2], [3], list(range(100))):
        assert job.model("twice")(x)["y"].tolist() == x + x


def test_a_bare_model_is_never_batched(job):
    requests = [job.model("softmax").start([i, i]) for i in range(50)]
    assert all(request.result()["y"].tolist() == [0.5, 0.5] for request in requests)


@pytest.mark.parametrize("name", ["stacked", "listed"])
def test_batches(job, name):
    inputs = [numpy.full((1 + i % 3, 2), i, "float32") for i in range(12)]
    for x, request in zip(inputs, [*map(job.model(name).start, inputs)], strict=True):
        assert numpy.array_equal(request.result()["y"], numpy.maximum(x @ WEIGHTS, 0))


def test_strings_and_a_failure(job):
    model = job.model("pick")
    words = [b"", b"a\0b", "é".encode() * 400]
    with pytest.raises(rota.InvalidArgumentError, match=r"ONNX Runtime: .*out of data bounds"):
        model(words, [3])
    assert model(words, [2, 0, 1, 1])["y"].tolist() == [words[i] for i in (2, 0, 1, 1)]
    assert model(words, [])["y"].tolist() == []


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"outputs": {"z": ("float32", [-1, 3])}}, "no output 'z'"),
        ({"outputs": {"y": ("float32", [-1, 4])}}, r"'y' is float32\[-1, 3\], but the graph has"),
        ({"options": {"threads": 0}}, "threads: expected 1 to"),
        ({"options": {"thread": 1}}, "unknown option 'thread'"),
    ],
)
def test_mistakes_in_the_graph(files, keys, message):
    with pytest.raises(rota.Error, match=message):
        rota.Job(layer_graph(files, "wrong", **keys))


def test_bad_files(files, tmp_path):
    (tmp_path / "noise.onnx").write_bytes(b"\xff" * 99)
    with pytest.raises(rota.InvalidArgumentError, match=r"ONNX Runtime: .*noise\.onnx"):
        rota.load(tmp_path / "noise.onnx")
    with pytest.raises(rota.NotFoundError, match=r"absent\.onnx"):
        rota.load(tmp_path / "absent.onnx")
    with pytest.raises(rota.InvalidArgumentError, match="'x': rota has no type"):
        rota.load(files["float8"])


def run(model, **settings):
    command = [os.path.join(os.path.dirname(rota.__file__), "bin", "rota"), "run", model]
    environment = os.environ | {"PYTHON_EXEC": sys.executable} | settings
    return subprocess.run(
        [*command, "--input", "x=[1]"], env=environment, capture_output=True, text=True
    )


def test_the_command(files):
    assert json.loads(run(files["twice"]).stdout) == {"y": [1, 1]}
    assert "not ONNX Runtime" in run(files["twice"], ROTA_ONNXRUNTIME="libm.so.6").stderr
    assert "cannot load ONNX" in run(files["twice"], ROTA_ONNXRUNTIME="/absent.so").stderr
    outcome = run(files["twice"], PYTHON_EXEC="true")
    assert "pip install onnxruntime" in outcome.stderr or outcome.returncode == 0  # the system's
