"""Python stages."""

import ast
import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy
import pytest
import stage_code as code

import rota
from support import PATIENCE, wait_until

DOUBLES = Path(os.environ.get("ROTA_BUILD", "."), "tests/cuda/doubles/.libs").absolute()
VECTOR = ("float32", [-1])
WHOLE = ("int64", [])
TEXT = ("bytes", [])
FULL_BATCH = {"batch": 4, "delay_us": PATIENCE * 10**6}


def graph_of(stage, *inputs, name=None, **keys):
    graph = rota.Graph(name or stage.__name__)
    values = [graph.input(f"x{index}", *spec) for index, spec in enumerate(inputs)]
    results = graph.stage(stage, *values, name="s", **keys)
    for key, value in zip("yz", results if type(results) is tuple else [results], strict=False):
        graph.output(key, value)
    return graph


def looping():
    graph = rota.Graph("looping")
    x, count = graph.input("x", *VECTOR), graph.input("count", *WHOLE)

    def body(i, _):
        return i + 1, graph.emit(graph.stage(code.accumulate, x * (i + 1).astype("float32")))

    _, total = graph.while_loop(lambda i, _: i < count, body, (0, 0.0), parallel_iterations=1)
    graph.output("y", total)
    return graph


def sharded():
    graph = rota.Graph("sharded")
    x = graph.input("x", *VECTOR)
    with graph.on(devices=["CPU:0", "CPU:1"]):
        shares = graph.stage(code.share, x)
    graph.output("y", shares.copy(1))
    return graph


@pytest.fixture(scope="module")
def job():
    one = {"dtype": "float32", "shape": [-1]}
    graphs = [
        graph_of(code.affine, VECTOR, options={"scale": 0.5, "offset": 1}, **one),
        graph_of(code.shout, ("bytes", [-1]), TEXT),
        graph_of(code.make_adder, VECTOR, options={"amount": 2}, outputs={"sum": VECTOR}),
        graph_of(code.Facts, WHOLE, options={"flag": False, "file": "f"}),
        graph_of(code.misbehave, VECTOR, TEXT),
        graph_of(code.stacked, VECTOR, **FULL_BATCH),
        graph_of(code.listed, WHOLE, stack=False, **FULL_BATCH),
        graph_of(code.Aside, VECTOR, **one),
        graph_of("numpy:add", VECTOR, VECTOR, name="add", **one),
        graph_of(code.Meet, WHOLE),
        *map(graph_of, (code.report, code.dawdle, code.process)),
        looping(),
        sharded(),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("OMP_NUM_THREADS", raising=False)
        job = rota.Job(*graphs)
    with job:
        yield job


def run(job, name, *inputs):
    return job.model(name)(*inputs)["y"].tolist()


def report(job):
    return ast.literal_eval(run(job, "report").decode())


def test_functions_of_arrays(job):
    assert run(job, "affine", [2, 4]) == [3, 2]
    assert run(job, "affine", []) == []
    assert run(job, "add", [1, 2], [3, 4]) == [4, 6]
    assert run(job, "make_adder", [1]) == [3]
    x = numpy.arange(1 << 18, dtype="float32")
    assert numpy.array_equal(job.model("affine")(x)["y"], x[::-1] / 2 + 1)


def test_strings(job):
    outputs = job.model("shout")(["é", ""], b"\xff\0")
    assert (outputs["y"].tolist(), outputs["z"].item()) == (["É".encode(), b""], 2)
    with pytest.raises(rota.InvalidArgumentError, match="not UTF-8"):
        run(job, "shout", [b"\xff"], b"")


def test_a_class_is_built_once_in_this_python(job):
    expected = [False, True, True, "s", "cpu", 1, rota.Tensor, sys.executable, True]
    assert [run(job, "Facts", 0).decode() for _ in range(2)] == [repr(expected)] * 2


@pytest.mark.parametrize(
    ("how", "kind", "message"),
    [
        ("write", rota.InternalError, r"(?s)read-only.*line \d+, in misbehave\s+x\[0\] = 1$"),
        ("exit", rota.InternalError, "SystemExit: 3"),
        ("deep", rota.InternalError, r"(?s)ZeroDivisionError: .*else 1 / 0$"),
        ("long", rota.InternalError, r"(?s)KeyError: 'é.*\.\.\..*in misbehave"),
        ("refuse", rota.InvalidArgumentError, ": not that$"),
        ("wide", rota.InvalidArgumentError, r"float64\[1\]"),
        ("two", rota.InternalError, r"returned 2 values, but its outputs are \['output'\]"),
        ("none", rota.InternalError, "expected an array .*NoneType"),
    ],
)
def test_a_failure_is_that_requests_alone(job, how, kind, message):
    model = job.model("misbehave")
    bad, good = model.start([5], how), model.start([5], "")
    with pytest.raises(kind, match=message):
        bad.result()
    assert good.result()["y"].tolist() == [5]


def test_stacked_rows(job):
    model = job.model("stacked")
    results = [request.result() for request in [model.start([i]) for i in range(4)]]
    assert [(r["y"].item(), r["z"].item()) for r in results] == [(2 * i, 4) for i in range(4)]
    bad, *good = [model.start([i]) for i in range(-1, 3)]
    assert [request.result()["y"].item() for request in good] == [0, 2, 4]
    with pytest.raises(rota.InternalError, match="negative"):
        bad.result()


@pytest.mark.parametrize(("first", "message", "size"), [(-1, "raised", 1), (-2, "returned", 4)])
def test_lists_of_rows(job, first, message, size):
    bad, *good = [job.model("listed").start(i) for i in (first, 0, 0, 0)]
    assert [request.result()["y"].item() for request in good] == [size] * 3
    with pytest.raises(rota.InternalError, match=message):
        bad.result()


def test_state_lasts_until_the_request_ends_in_any_way(job):
    model = job.model("looping")
    requests = [model.start([scale] * 1000, 4) for scale in (1, 2)]
    assert [request.result()["y"].item() for request in requests] == [10000, 20000]
    with pytest.raises(rota.InternalError, match="negative"):
        model([-1], 4)
    with model.start([1], 10**9) as endless:
        endless.next()
        wait_until(lambda: report(job)[0] == 1)
    wait_until(lambda: report(job)[0] == 0)


def test_a_long_call_learns_that_it_is_abandoned(job):
    with pytest.raises(rota.DeadlineExceededError):
        job.model("dawdle").with_options(time_limit=0.05)()
    assert run(job, "affine", [0]) == [1]


def test_calls_that_finish_later(job):
    model = job.model("Meet")
    good, bad = model.start(5), model.start(0)
    assert good.result()["y"].item() == 2
    with pytest.raises(rota.InternalError, match="ZeroDivisionError"):
        bad.result()
    with model.start(7):
        wait_until(lambda: 7 in report(job)[1])
    wait_until(lambda: "cancelled" in report(job)[1])
    assert run(job, "Aside", [1, 2]) == [-1, -2]


def test_collectives(job):
    assert run(job, "sharded", [1, 2]) == [3, 6, 0, 1]


def test_a_worker_is_replaced(job):
    first = run(job, "process")
    os.kill(first, signal.SIGKILL)

    def has_successor():
        with contextlib.suppress(rota.UnavailableError):
            return run(job, "process") != first

    wait_until(has_successor)


@pytest.mark.skipif(not (DOUBLES / "libcuda.so.1").exists(), reason="CUDA's doubles are not built")
def test_stages_between_kernels_on_a_double_of_a_gpu(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(DOUBLES), prepend=":")
    graph = rota.Graph(device="GPU:0")
    doubled = graph.stage(code.on_host, -graph.input("x", *VECTOR), memory="host")
    same, place = graph.stage(code.on_device, doubled + 1)
    graph.output("y", -same)
    graph.output("z", place)
    with rota.Job(graph) as job:
        assert [value.tolist() for value in job.model()([1, 2]).values()] == [[1, 3], b"(2, 0)"]


def test_only_what_a_worker_can_import_is_taken():
    with pytest.raises(ValueError, match="top level of a file"):
        rota.Graph().stage(lambda: 0)


def run_command(folder, source, keys="", **settings):
    (folder / "json.py").write_text(source)  # a name that is taken
    (folder / "g.yaml").write_text(f"outputs: {{y: {{Stage: [], python: 'json.py:f', {keys}}}}}")
    command = os.path.join(os.path.dirname(rota.__file__), "bin", "rota")
    return subprocess.run(
        [command, "run", folder / "g.yaml"],
        env=os.environ | {"PYTHON_EXEC": sys.executable} | settings,
        capture_output=True,
        text=True,
    )


STATED = "dtype: int64, shape: []"


def test_the_command_asks_for_outputs_and_keeps_prints_apart(tmp_path):
    outcome = run_command(tmp_path, "print('noise')\ndef f() -> int: return 7")
    assert outcome.stdout.replace(" ", "") == '{"y":7}\n'
    assert outcome.stderr == "noise\n" * 2


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ("def f(): pass", "", "state its 'outputs'"),
        ("import absent", "", "No module named 'absent'"),
        ("g = 1", STATED, "json.py has no 'f'"),
        ("def f(n=1): pass", STATED + ", options: {n: x}", "option 'n': expected int, found 'x'"),
        ("def f(x): pass", STATED, "missing a required argument: 'x'"),
        ("import rota; rota.load(__file__[:-7] + 'g.yaml')", "", "loads its own graph"),
    ],
)
def test_mistakes_stop_the_start(tmp_path, source, keys, message):
    outcome = run_command(tmp_path, source, keys)
    assert outcome.returncode
    assert message in outcome.stderr.rpartition("g.yaml:1: ")[2]


@pytest.mark.parametrize("keys", ["", STATED])
def test_a_python_without_the_package(tmp_path, keys):
    assert "with the rota package" in run_command(tmp_path, "", keys, PYTHON_EXEC="false").stderr
    assert "PYTHON_EXEC can name" in run_command(tmp_path, "", keys, PYTHON_EXEC="/absent").stderr


def test_a_package_of_another_release(tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$1" "$2" "$3" 0.0\n')
    python.chmod(0o755)
    outcome = run_command(tmp_path, "", STATED, PYTHON_EXEC=str(python))
    assert f"rota package {rota.__version__}, but the job's release is 0.0" in outcome.stderr
