"""The rota command. It is installed as a script too, and imports little so as to start quickly."""

import os
import signal
import sys
from importlib.machinery import PathFinder


def main() -> None:
    package = PathFinder.find_spec("rota")
    if not package or not package.origin:
        sys.exit(f"rota: {sys.executable} does not have the rota package")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # As with torchrun, scripts run under the Python that the command was installed for.
    os.environ.setdefault("PYTHON_EXEC", sys.executable)
    if sys.argv[1:2] == ["bench"]:
        os.environ.setdefault("ROTA_BENCH_PYTHON", sys.executable)
    program = os.path.join(os.path.dirname(package.origin), "bin", "rota")
    os.execv(program, ["rota", *sys.argv[1:]])


if __name__ == "__main__":
    main()
