"""An exception for each of the C API's codes."""

from typing import ClassVar


class Error(RuntimeError):
    """A failure that rota reports. The message names the cause."""

    code: ClassVar[int] = 2
    """gRPC's number for the kind of failure."""


class CancelledError(Error):
    code = 1


class InvalidArgumentError(Error, ValueError):
    code = 3


class DeadlineExceededError(Error, TimeoutError):
    code = 4


class NotFoundError(Error, LookupError):
    code = 5


class AlreadyExistsError(Error):
    code = 6


class PermissionDeniedError(Error):
    code = 7


class ResourceExhaustedError(Error):
    code = 8


class FailedPreconditionError(Error):
    code = 9


class AbortedError(Error):
    code = 10


class UnimplementedError(Error):
    code = 12


class InternalError(Error):
    code = 13


class UnavailableError(Error):
    code = 14


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


def for_code(code: int) -> type[Error]:
    return _BY_CODE.get(code, Error)
