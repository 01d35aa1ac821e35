"""A stage's exception, as the error of a request."""

import os
import sys
import traceback

from rota._errors import Error, InternalError, ResourceExhaustedError

# rota's messages hold 1020 bytes, and this comes after the names of the file and the node.
_MESSAGE_BYTES = 760
_SUMMARY_BYTES = 400
_PACKAGE = os.path.dirname(__file__) + os.sep


def explain(error: BaseException) -> tuple[int, str]:
    """Its code and message. Unless it is one of rota's own, the whole goes to standard error."""
    if isinstance(error, Error) and type(error) is not Error:
        return error.code, _shorten(str(error), _MESSAGE_BYTES)
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame for frame in report.stack if not frame.filename.startswith((_PACKAGE, "<frozen "))
    ]
    print(*report.format(), sep="", end="", file=sys.stderr)
    message = _shorten("".join(report.format_exception_only()).strip(), _SUMMARY_BYTES)
    frames = ""
    for frame in reversed(report.stack):
        more = f'\n  File "{frame.filename}", line {frame.lineno}, in {frame.name}'
        more += f"\n    {frame.line}" if frame.line else ""
        if len(_encode(message + more + frames)) > _MESSAGE_BYTES:
            break
        frames = more + frames
    kind = ResourceExhaustedError if "MemoryError" in type(error).__name__ else InternalError
    return kind.code, message + _encode(frames).decode()


def _encode(text: str) -> bytes:
    return text.replace("\0", "\\0").encode(errors="backslashreplace")


def _shorten(text: str, size_bytes: int) -> str:
    data = _encode(text)
    if len(data) <= size_bytes:
        return data.decode()
    return data[: size_bytes - 3].decode(errors="ignore") + "..."
