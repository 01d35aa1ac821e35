"""Building and loading graphs."""

import json
import math
import operator
import struct
import subprocess
import sys

import numpy as np
import pytest

import rota
from support import SOURCE


def run(graph, *inputs):
    with rota.Job(graph) as job:
        return {name: value.tolist() for name, value in job.model()(*inputs).items()}


def test_the_example():
    script = SOURCE / "docs/examples/collatz.py"
    printed = subprocess.check_output([sys.executable, script], text=True)
    assert printed == "[3.0, 10.0, 5.0, 16.0, 8.0, 4.0, 2.0, 1.0] 8\n"


def test_operators_agree_with_numpy_on_either_side():
    x, other = np.array([1.5, -2, 3, math.nan]), np.array([2, -2, 0.5, 1])
    graph = rota.Graph()
    value = graph.input("x", "float64", [4])
    expected = {}
    for name in ["add", "sub", "mul", "truediv", "mod", "lt", "le", "gt", "ge", "eq", "ne"]:
        apply = getattr(operator, name)
        for label, operand in (("array", other), ("number", 3), ("list", list(other.tolist()))):
            graph.output(f"{name} {label}", apply(value, operand))
            graph.output(f"{label} {name}", apply(operand, value))
            expected[f"{name} {label}"] = apply(x, operand).tolist()
            expected[f"{label} {name}"] = apply(operand, x).tolist()
    np.testing.assert_equal(run(graph, x), expected)


def test_nested_loops_and_branches_across_workers():
    graph = rota.Graph(device="CPU:0")
    n = graph.input("n", "int32")

    def inner(i, j, evens, odds):
        with graph.on("CPU:1"):
            evens, odds = graph.cond(
                (i + j) % 2 == 0, lambda: (evens + j, odds), lambda: (evens, odds + 1)
            )
        return i, j + 1, evens, odds

    def outer(i, evens, odds):
        _, _, evens, odds = graph.while_loop(lambda i, j, *_: j <= i, inner, (i, 0, evens, odds))
        return i + 1, evens, odds

    _, evens, odds = graph.while_loop(lambda i, *_: i < n, outer, (0, 0, 0))
    graph.output("evens", evens)
    graph.output("odds", odds.astype("float32"))
    with rota.Job(graph) as job:
        for count in (0, 1, 9):
            pairs = [(i, j) for i in range(count) for j in range(i + 1)]
            outputs = job.model()(count)
            assert outputs["evens"].item() == sum(j for i, j in pairs if (i + j) % 2 == 0)
            assert outputs["odds"].item() == sum((i + j) % 2 for i, j in pairs)


def test_only_the_branch_that_is_taken_runs():
    graph = rota.Graph()
    x = graph.input("x", "int32")
    graph.output("y", graph.cond(x == 0, lambda: -1, lambda: 7 % x))
    assert graph.cond(x > 0, lambda: (graph.emit(x, "positive"), None)[1], name="c") is None
    with rota.Job(graph) as job:
        for x, y, streamed in ((0, -1, []), (4, 3, ["c.then.positive"])):
            request = job.model().start(x)
            assert [emission.stream for emission in request] == streamed
            assert request.result()["y"].item() == y


def test_sharded_weights_and_constants(tmp_path):
    rng = np.random.default_rng(2)
    x, up, down, bias = (rng.random(s, "float32") for s in [(2, 4), (4, 5), (5, 3), (6,)])
    entries = {
        "up": {"dtype": "F32", "shape": up.shape, "data_offsets": [0, 80]},
        "down": {"dtype": "F32", "shape": down.shape, "data_offsets": [80, 140]},
    }
    header, file = json.dumps(entries).encode(), tmp_path / "w.safetensors"
    file.write_bytes(struct.pack("<Q", len(header)) + header + up.tobytes() + down.tobytes())
    graph = rota.Graph(workers=2)
    given = graph.input("x", "float32", [-1, 4])
    with graph.on(devices="CPU"):
        hidden = graph.op("Relu", given @ graph.weight(file, "up", shard=1))
        total = graph.op("AllReduce", hidden @ graph.weight(file, "down", shard=0))
    graph.output("y", total.copy(1) + bias[::2])
    np.testing.assert_allclose(run(graph, x)["y"], x @ up @ down + bias[::2], rtol=1e-5)
    graph.output("half", graph.constant([1.5], "bfloat16"))
    graph.output("text", graph.constant("é\n😀", "bytes"))
    outputs = run(graph, x)
    assert (outputs["half"], outputs["text"]) == ([1.5], "é\n😀".encode())


def test_files_and_text():
    path = SOURCE / "docs/examples/halves.yaml"
    for graph in (path, rota.load(path), rota.parse(path.read_text())):
        assert run(graph, [[1, 2]]) == {"y": [[5, 4]]}
    with pytest.raises(rota.NotFoundError, match="missing.yaml"):
        rota.load("missing.yaml")
    with pytest.raises(ValueError, match="g.yaml:2: .*did you mean 'Add'"):
        rota.parse("outputs:\n  y: {Adde: [1, 2]}", path="g.yaml")


def test_an_error_names_the_line_that_made_the_node():
    graph = rota.Graph()
    graph.output("y", graph.input("a", "int32") + graph.input("b", "float32"))
    line = sys._getframe().f_lineno - 1
    with pytest.raises(rota.InvalidArgumentError, match=f"Add_line{line}'.*int32.*float32"):
        rota.Job(graph)


def test_mistakes_in_building():
    graph = rota.Graph()
    x = graph.input("x", "int32")
    leaked = []
    graph.cond(x > 0, lambda: leaked.append(x + 1))
    for mistake, words in [
        (lambda: leaked[0] + 1, "return it from there"),
        (lambda: rota.Graph().output("y", x), "another graph"),
        (lambda: graph.input("x", "int32"), "already"),
        (lambda: graph.cond(x > 0, lambda: x), "as many values"),
        (lambda: graph.while_loop(lambda i: i < 3, lambda i: (i, i), 0), "returns 2 values"),
        (lambda: graph.cond(x > 0, lambda: graph.output("y", x)), "inside a loop or a branch"),
        (lambda: 1 if x > 0 else 2, "use cond"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            mistake()
