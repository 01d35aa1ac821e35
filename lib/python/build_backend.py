"""How pip builds rota (PEP 517): with the project's own autotools, in a copy of the source.

`pip install -C configure="--without-cuda" .` passes options to configure.
"""

import base64
import contextlib
import hashlib
import os
import re
import shlex
import shutil
import stat
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Settings = dict[str, Any] | None


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    tag = "cp311-abi3-" + re.sub(r"\W", "_", sysconfig.get_platform())
    info = f"{_release()}.dist-info"
    with _configured_copy(config_settings) as source:
        _run(source, "make", "-s", f"-j{len(os.sched_getaffinity(0))}", "lib/python/site/complete")
        site = source / "lib/python/site"
        files = {
            path.relative_to(site).as_posix(): path.read_bytes()
            for path in sorted((site / "rota").rglob("*"))
            if path.is_file()
        }
    files[f"{_release()}.data/scripts/rota"] = b"#!python\n" + files["rota/__main__.py"]
    files[f"{info}/METADATA"] = _metadata().encode()
    files[f"{info}/entry_points.txt"] = _entry_points().encode()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: rota\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    files[f"{info}/RECORD"] = (_record(files) + f"{info}/RECORD,,\n").encode()
    name = f"{_release()}-{tag}.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        for path, contents in files.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = (
                stat.S_IFREG | (0o755 if path.endswith("/rota") else 0o644)
            ) << 16
            wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)
    return name


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    """What `make dist` makes, and PKG-INFO."""
    name = f"{_release()}.tar.gz"
    with _configured_copy(config_settings) as source:
        _run(source, "make", "-s", "distdir")
        (source / _release() / "PKG-INFO").write_text(_metadata())
        with tarfile.open(Path(sdist_directory, name), "w:gz") as sdist:
            sdist.add(source / _release(), _release())
    return name


@contextlib.contextmanager
def _configured_copy(settings: Settings) -> Iterator[Path]:
    flags = {"CFLAGS": "-O2", "LDFLAGS": "-s"}
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "rota")
        ignored = shutil.ignore_patterns(".git", ".build", "*venv", "autom4te.cache", "dist")
        shutil.copytree(".", source, symlinks=True, ignore=ignored)
        if (source / "config.status").exists():
            _run(source, "make", "-s", "distclean")
        if not (source / "PKG-INFO").exists():
            _run(source, "autoreconf", "--install")
        _run(
            source,
            "./configure",
            "--quiet",
            "--disable-dependency-tracking",
            "--without-check",
            f"--with-python={sys.executable}",
            *(f"{name}={value}" for name, value in flags.items() if name not in os.environ),
            *shlex.split((settings or {}).get("configure", "")),
        )
        yield source


def _run(folder: Path, *words: str) -> None:
    if not (words[0].startswith(".") or shutil.which(words[0])):
        sys.exit(f"Building rota needs {words[0]}; `tools/setup --minimal` installs it.")
    if subprocess.run(words, cwd=folder).returncode:
        sys.exit(f"`{shlex.join(words)}` has failed.")


def _project() -> dict[str, Any]:
    return dict(tomllib.loads(Path("pyproject.toml").read_text())["project"])


def _version() -> str:
    return str(re.findall(r"AC_INIT\(\[rota\], \[(.*?)\]", Path("configure.ac").read_text())[0])


def _release() -> str:
    return f"rota-{_version()}"


def _metadata() -> str:
    project = _project()
    fields = [
        ("Metadata-Version", "2.2"),
        ("Name", project["name"]),
        ("Version", _version()),
        ("Summary", project["description"]),
        ("Requires-Python", project["requires-python"]),
        *(("Classifier", classifier) for classifier in project["classifiers"]),
        ("Description-Content-Type", "text/markdown"),
    ]
    head = "".join(f"{key}: {value}\n" for key, value in fields)
    return f"{head}\n{Path(project['readme']).read_text(encoding='utf-8')}"


def _entry_points() -> str:
    return "".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in points.items())
        for group, points in _project()["entry-points"].items()
    )


def _record(files: dict[str, bytes]) -> str:
    lines = []
    for path, contents in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=")
        lines.append(f"{path},sha256={digest.decode()},{len(contents)}\n")
    return "".join(lines)
