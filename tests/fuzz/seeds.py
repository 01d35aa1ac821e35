"""Usage: seeds.py TARGET FOLDER. Makes libFuzzer's seeds and dictionary from the project's files.

Every string in the target's tests becomes a seed in FOLDER/found, as does every YAML example in its
pages of the manual. Every short string in its parser becomes a word in FOLDER/words.
"""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parents[2]
MOST_WORD_BYTES = 24

# The files with examples, then those with the parser.
FILES = {
    "device_name": ("tests/topology/test_device_name.c", "lib/topology/device_name.c"),
    "graph": (
        "docs/**/*.md docs/**/*.yaml tests/graph/*.c tests/short/*.c tests/flow/*.[ch] "
        "tests/cliques/*.c tests/stage/*.[ch]",
        "lib/graph/**/*.c lib/ops/op.c lib/base/spec.c",
    ),
    "http": ("tests/serve/test_wire.c", "tools/serve/**/*.c"),
    "key": ("tests/rank/test_rules.c", "lib/topology/device_name.c"),
    "kserve": ("tests/serve/test_protocol.c", "tools/serve/*.c"),
    "literal": ("tests/graph/test_literal.c", "lib/graph/number.c lib/base/scalar.c"),
    "npy": ("", "lib/graph/npy.c"),
    "safetensors": ("", "lib/graph/safetensors.c"),
}

PIECE = r'"(?:[^"\\\n]|\\.)*"'


def strings_in(path: Path) -> list[bytes]:
    if path.suffix == ".yaml":
        return [path.read_bytes()]
    if path.suffix == ".md":
        return re.findall(rb"```yaml\n(.*?)```", path.read_bytes(), re.DOTALL)
    code = re.sub(r"#include.*|'\\?\"'", "", path.read_bytes().decode("ascii", "ignore"))
    runs = re.findall(rf"(?:{PIECE}[\s\\]*)+", code)
    return [b"".join(ast.literal_eval("b" + p) for p in re.findall(PIECE, run)) for run in runs]


def strings(patterns: str) -> Iterator[bytes]:
    for pattern in patterns.split():
        for path in SOURCE.glob(pattern):
            yield from strings_in(path)


def main(target: str, folder: Path) -> None:
    examples, parser = FILES.get(target, ("", ""))
    (folder / "found").mkdir(parents=True, exist_ok=True)
    for seed in strings(examples):
        (folder / "found" / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    words = {word for word in strings(parser) if 0 < len(word) <= MOST_WORD_BYTES}
    words |= {b"9223372036854775807", b"4294967296", b"-1"}
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in sorted(words))
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
