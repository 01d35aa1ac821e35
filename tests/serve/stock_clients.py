"""Drives rota serve with NVIDIA's own clients. tests/serve/stock_clients.sh runs it."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype, shared_memory

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
TYPES = ["bool", *INTEGERS, "float16", "bfloat16", "float32", "float64", "bytes"]
ROWS = np.array([[1, 2], [3, 4]], np.float32)
HALVED = [[5, 4], [11, 10]]


def write_echo(folder: Path, dtype: str) -> Path:
    path = folder / f"{dtype}.yaml"
    inputs = [{"name": "x", "dtype": dtype, "shape": [-1, 3]}]
    path.write_text(json.dumps({"name": dtype, "inputs": inputs, "outputs": {"y": "x"}}))
    return path


def sample(dtype: str, rows: int) -> np.ndarray:
    random = np.random.default_rng(rows)
    if dtype == "bytes":
        return np.array([[b"", 'a "é"\n\\'.encode(), b"x" * 300]] * rows, object)
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return random.integers(limits.min, limits.max, (rows, 3), dtype, endpoint=True)
    values = random.normal(size=(rows, 3))
    if dtype == "bool":
        return values > 0
    return values.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)


def as_input(array: np.ndarray, binary: bool = True) -> list[triton.InferInput]:
    tensor = triton.InferInput("x", list(array.shape), np_to_triton_dtype(array.dtype))
    return [tensor.set_data_from_numpy(array, binary_data=binary)]


def check_descriptions(client: triton.InferenceServerClient) -> None:
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready("halves", "1")
    assert not client.is_model_ready("absent")
    assert client.get_server_metadata()["name"] == "rota"
    assert client.get_model_metadata("halves")["inputs"][0]["shape"] == [-1, 2]
    assert client.get_model_config("halves")["input"][0]["dims"] == [2]
    assert len(client.get_model_repository_index()) == len(TYPES) + 1
    assert client.get_inference_statistics("halves")["model_stats"][0]["name"] == "halves"


def check_types(client: triton.InferenceServerClient) -> None:
    for dtype in TYPES:
        # The client has no JSON form for BF16.
        for binary in (True,) if dtype == "bfloat16" else (True, False):
            for rows, compression in ((1, None), (5000, None), (5000, "gzip"), (2, "deflate")):
                x = sample(dtype, rows)
                y = client.infer(
                    dtype,
                    as_input(x, binary),
                    outputs=[triton.InferRequestedOutput("y", binary_data=binary)],
                    request_compression_algorithm=compression,
                    response_compression_algorithm=compression,
                ).as_numpy("y")
                if dtype == "bytes" and not binary:
                    y = np.vectorize(str.encode, [object])(y)
                assert np.array_equal(x, y), (dtype, binary, rows, compression)


def check_requests(client: triton.InferenceServerClient) -> None:
    calls = [
        client.async_infer("halves", as_input(ROWS), request_id=str(i), priority=i, timeout=10**7)
        for i in range(32)
    ]
    for i, call in enumerate(calls):
        result = call.get_result()
        assert result.get_response()["id"] == str(i)
        assert result.as_numpy("y").tolist() == HALVED
    message = ""
    try:
        client.infer("halves", as_input(ROWS.astype(np.int32)))
    except InferenceServerException as error:
        message = error.message()
    assert "float32[-1, 2]" in message, message


def check_shared_memory(client: triton.InferenceServerClient) -> None:
    key, size = f"/rota-clients-{os.getpid()}", ROWS.nbytes
    region = shared_memory.create_shared_memory_region("both", key, 2 * size)
    try:
        shared_memory.set_shared_memory_region(region, [ROWS])
        client.register_system_shared_memory("both", key, 2 * size)
        assert client.get_system_shared_memory_status("both")[0]["key"] == key
        x, y = triton.InferInput("x", [2, 2], "FP32"), triton.InferRequestedOutput("y")
        x.set_shared_memory("both", size)
        y.set_shared_memory("both", size, offset=size)
        client.infer("halves", [x], outputs=[y])
        found = shared_memory.get_contents_as_numpy(region, np.float32, [2, 2], size).tolist()
        assert found == HALVED
        client.unregister_system_shared_memory()
        assert client.get_system_shared_memory_status() == []
    finally:
        shared_memory.destroy_shared_memory_region(region)


def check_perf_analyzer(command: list[str], address: str) -> None:
    for flags in (
        "-m halves",
        "-m halves -b 8 --concurrency-range 8 --async",
        "-m halves --input-tensor-format json --output-tensor-format json",
        "-m halves --shared-memory system",
        "-m bytes --string-length 20",
    ):
        arguments = [*command, "-u", address, "-p", "100", "-s", "999", *flags.split()]
        done = subprocess.run(arguments, capture_output=True, text=True, check=False)
        report = done.stdout + done.stderr
        assert done.returncode == 0, report
        assert not re.search("error|fail", report, re.IGNORECASE), report
        print(f"perf_analyzer {flags}: {done.stdout.splitlines()[-1]}")


def main(program: str, perf_analyzer: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        graphs = [EXAMPLES / "halves.yaml", *(write_echo(Path(folder), t) for t in TYPES)]
        command = [program, "serve", *graphs, "--http", "0", "--allow-client-shm"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = server.stdout.readline().split("http://")[1].strip()
                client = triton.InferenceServerClient(address, concurrency=8)
                for check in (check_descriptions, check_types, check_requests, check_shared_memory):
                    check(client)
                    print(f"tritonclient: {check.__name__} passed")
                check_perf_analyzer(shlex.split(perf_analyzer), address)
            finally:
                server.terminate()
        assert server.returncode == 0


if __name__ == "__main__":
    main(*sys.argv[1:])
