"""Triton Inference Server, from the nvidia-pytriton package, with a backend in C.

Usage: peer_triton.py json|binary|burst

Python only starts it. `rota bench` gives it an empty network and a /dev/shm of its own, and ends it
with this process.
"""

import http.client
import importlib.util
import os
import subprocess
import sys
import time
from pathlib import Path

import serve

PORT = 8000
REPOSITORY = Path("/dev/shm/models")
CONFIG = """
backend: "negate"
input [{name: "x", data_type: TYPE_FP32, dims: [-1]}]
output [{name: "y", data_type: TYPE_FP32, dims: [-1]}]
instance_group [{kind: KIND_CPU}]
"""


def built(name: str) -> Path:
    """Beside this script once it is installed, or else in the build tree."""
    here = Path(sys.argv[0]).parent
    for path in (here / name, here.parent / "peers" / name):
        if path.exists():
            return path.resolve()
    serve.give_up("not built; tools/bench/with-peers builds it")


def is_ready() -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", PORT)
    try:
        connection.request("GET", "/v2/models/negate/ready")
        return connection.getresponse().status == http.HTTPStatus.OK
    except ConnectionError:
        return False
    finally:
        connection.close()


def main() -> None:
    package = importlib.util.find_spec("pytriton")
    if not package or not package.origin:
        serve.give_up("no module pytriton; use tools/bench/with-peers, or set ROTA_BENCH_PYTHON")
    model = REPOSITORY / "negate"
    (model / "1").mkdir(parents=True)
    (model / "config.pbtxt").write_text(CONFIG)
    (model / "libtriton_negate.so").symlink_to(built("libtriton_negate.so"))
    command = [
        str(Path(package.origin).parent / "tritonserver/bin/tritonserver"),
        f"--model-repository={REPOSITORY}",
        "--http-address=127.0.0.1",
        f"--http-port={PORT}",
        "--allow-grpc=false",
        "--allow-metrics=false",
    ]
    nowhere = subprocess.DEVNULL
    triton = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere)
    while not is_ready():
        if triton.poll() is not None:
            serve.give_up(f"tritonserver exited with status {triton.returncode}")
        time.sleep(0.02)
    client = built("http-load")
    os.execv(client, [str(client), str(PORT), sys.argv[1]])


if __name__ == "__main__":
    serve.run(main)
