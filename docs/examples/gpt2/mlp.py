#!/usr/bin/env python3
"""Runs the MLP block of a GPT-2 layer, sharded over rota workers, and checks it against NumPy.

Each worker holds some of the hidden units: its columns of c_fc and the same rows of c_proj. It
computes their share of the output, and one AllReduce adds the shares up.

Exit status: 0 if the results match, 1 if not or if rota failed, 2 for bad usage, and 3 if the
weights could not be downloaded.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import safe_open

MODEL = "openai-community/gpt2"
LAYERS = 12
WIDTH = 768
HIDDEN = 3072
EPSILON = 1e-5
TOKENS = 8
MAX_WORKERS = 256
TOLERANCE = 1e-5  # of the largest output; float32 rounding alone stays under 1e-6
DOWNLOAD_FAILED = 3


def worker_nodes(weights: Path, layer: int, kind: str, rank: int, workers: int) -> list[str]:
    """One worker's nodes, as lines of YAML. Worker 0 also finishes the block."""
    units = f"{HIDDEN * rank // workers}:{HIDDEN * (rank + 1) // workers}"
    lines = []

    def node(name: str, op: str, **keys: object) -> str:
        name = f"{name}_{rank}"
        fields = {"name": name, "op": op, **keys, "device": f"/device:{kind}:{rank}"}
        text = ", ".join(f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in fields.items())
        lines.append(f"  - {{{text}}}")
        return name

    def weight(tensor: str, *ranges: str) -> str:
        source = {"file": str(weights), "tensor": f"h.{layer}.{tensor}"}
        part = {"slice": ranges} if ranges else {}
        return node(tensor.replace(".", "_"), "Const", **source, **part)

    scale, bias = weight("ln_2.weight"), weight("ln_2.bias")
    h = node("normed", "LayerNorm", inputs=["x", scale, bias], epsilon=EPSILON)
    h = node("up", "MatMul", inputs=[h, weight("mlp.c_fc.weight", ":", units)])
    h = node("up_biased", "Add", inputs=[h, weight("mlp.c_fc.bias", units)])
    h = node("hidden", "Gelu", inputs=[h], approximate=True)
    h = node("share", "MatMul", inputs=[h, weight("mlp.c_proj.weight", units, ":")])
    h = node("down", "AllReduce", inputs=[h], instance="down")
    if rank == 0:
        h = node("down_biased", "Add", inputs=[h, weight("mlp.c_proj.bias")])
        node("residual", "Add", inputs=[h, "x"])
    return lines


def graph_text(weights: Path, layer: int, kind: str, workers: int) -> str:
    lines = ["name: gpt2_mlp", "inputs:", f"  - {{name: x, dtype: float32, shape: [-1, {WIDTH}]}}"]
    lines.append("nodes:")
    for rank in range(workers):
        lines += worker_nodes(weights, layer, kind, rank, workers)
    return "\n".join([*lines, "outputs: {y: residual_0}", ""])


def run_numpy(weights: Path, layer: int, x: NDArray[np.float64]) -> NDArray[np.float64]:
    """The whole block, unsharded and in float64."""

    def weight(tensor: str) -> NDArray[np.float64]:
        with safe_open(weights, framework="numpy") as file:
            return np.asarray(file.get_tensor(f"h.{layer}.{tensor}"), dtype=np.float64)

    h = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + EPSILON)
    h = h * weight("ln_2.weight") + weight("ln_2.bias")
    h = h @ weight("mlp.c_fc.weight") + weight("mlp.c_fc.bias")
    h = h * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))) / 2
    return np.asarray(x + h @ weight("mlp.c_proj.weight") + weight("mlp.c_proj.bias"))


def run_rota(rota: str, graph: str, x: NDArray[np.float32], cpu: bool) -> NDArray[np.float64]:
    with tempfile.TemporaryDirectory() as folder:
        graph_path, x_path = Path(folder, "mlp.yaml"), Path(folder, "x.npy")
        graph_path.write_text(graph, encoding="utf-8")
        np.save(x_path, x)
        command = [rota, "run", str(graph_path), "--input", f"x=@{x_path}"]
        try:
            output = subprocess.check_output([*command, "--cpu"] if cpu else command)
        except OSError as error:
            sys.exit(f"cannot run {rota}: {error.strerror}; install rota or pass --rota PATH")
        except subprocess.CalledProcessError as error:
            sys.exit(f"rota run failed with status {error.returncode}")
    return np.array(json.loads(output)["y"], dtype=np.float64)


def download_weights() -> Path:
    try:
        return Path(hf_hub_download(MODEL, "model.safetensors"))
    except Exception as error:  # The hub's client passes on its HTTP library's own types.
        print(f"cannot download {MODEL}: {error}\nTry --weights FILE.", file=sys.stderr)
        sys.exit(DOWNLOAD_FAILED)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--workers", type=int, default=2, metavar="N", help="default: 2")
    add("--device", choices=["CPU", "GPU"], default="CPU", help="default: CPU")
    add("--layer", type=int, choices=range(LAYERS), default=0, metavar="N", help="default: 0")
    add("--weights", type=Path, metavar="FILE", help=f"default: download {MODEL}'s safetensors")
    add("--print-graph", action="store_true", help="print the graph file and run nothing")
    add("--rota", default="rota", metavar="PATH", help="the rota command")
    add("--cpu", action="store_true", help="run GPU:n as CPU:n")
    arguments = parser.parse_args()
    if not 1 <= arguments.workers <= MAX_WORKERS:
        parser.error(f"--workers must be from 1 to {MAX_WORKERS}")
    if arguments.weights and not arguments.weights.is_file():
        parser.error(f"--weights: no file {arguments.weights}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    weights = (arguments.weights or download_weights()).absolute()
    graph = graph_text(weights, arguments.layer, arguments.device, arguments.workers)
    if arguments.print_graph:
        print(graph, end="")
        return 0

    x = np.random.default_rng(0).standard_normal((TOKENS, WIDTH), dtype=np.float32)
    found = run_rota(arguments.rota, graph, x, arguments.cpu)
    expected = run_numpy(weights, arguments.layer, x.astype(np.float64))
    if found.shape != expected.shape:
        sys.exit(f"rota gave shape {found.shape}, expected {expected.shape}")
    error, largest = np.abs(found - expected).max(), np.abs(expected).max()
    matches = error <= TOLERANCE * largest
    print(
        f"layer {arguments.layer}, workers: {arguments.workers}, largest error {error:.2g} "
        f"in outputs up to {largest:.3g}: {'matches' if matches else 'DIFFERS from'} NumPy"
    )
    return 0 if matches else 1


if __name__ == "__main__":
    sys.exit(main())
