"""A worker with Python stages. Its supervisor runs: python -m rota._worker DEVICE RELEASE"""

import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from rota import _rota
from rota._failure import explain
from rota._runner import Rest, Runner
from rota._stage import Settings

_THREAD_COUNTS = ("OMP_NUM_THREADS", "RAYON_NUM_THREADS")


def prepare_torch(torch: Any, settings: Settings) -> None:
    """These hold for the worker's thread, on which every stage is called."""
    torch.set_grad_enabled(False)
    if settings.gpu >= 0 and torch.cuda.is_available():
        torch.cuda.set_device(settings.gpu)
        torch.cuda.synchronize()  # The weights may have been loaded on another stream.
        torch.cuda.set_stream(torch.cuda.ExternalStream(settings.stream, settings.gpu))


def create(fields: tuple[Any, ...]) -> Callable[[_rota.Batch], Rest | None]:
    settings = Settings(*fields)
    # PyTorch, the BLAS libraries and tokenizers read these as they are imported.
    for name in _THREAD_COUNTS:
        os.environ.setdefault(name, str(settings.cores))
    os.environ.setdefault("KMP_BLOCKTIME", "1")  # or idle threads spin for 200 ms
    runner = Runner(settings)
    if torch := sys.modules.get("torch"):
        prepare_torch(torch, settings)
    # A full collection over the objects of PyTorch and a model would stall some request for 0.1 s.
    gc.freeze()
    return runner.run


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Standard output is for results.
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    release = sys.argv.pop()
    del sys.argv[1:]
    sys.exit(0 if _rota.serve(release, create, explain) else 1)


if __name__ == "__main__":
    main()
