"""Tells lib/stage/python.c a stage's outputs: python -m rota._describe SOURCE FOLDER"""

import os
import sys

from rota import _signature, _source
from rota._failure import explain


def describe(source: str, folder: str) -> str:
    try:
        outputs = _signature.declared_outputs(_source.find(source, folder))
    except BaseException as error:
        return f"error\n{explain(error)[1]}"
    lines = [" ".join([name, dtype, *map(str, shape)]) for name, (dtype, shape) in outputs.items()]
    return "\n".join(["outputs", *lines])


def main() -> None:
    _, source, folder = sys.argv
    del sys.argv[1:]
    with open(os.dup(1), "w", encoding="utf-8") as answer:
        os.dup2(2, 1)  # whatever the import prints
        answer.write(describe(source, folder))


if __name__ == "__main__":
    main()
