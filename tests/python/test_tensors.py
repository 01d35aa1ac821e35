"""Arrays on their way in and out."""

import array
import gc
import math
import pickle

import numpy as np
import pytest

import rota
from support import identity

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = ["bool", *INTEGERS, "float16", "float32", "float64"]


@pytest.fixture(scope="module")
def job():
    graphs = [identity(dtype, name=dtype) for dtype in [*NUMBERS, "bfloat16", "bytes"]]
    with rota.Job(
        *graphs, identity(shape=(), name="scalar"), identity(shape=[-1], name="row")
    ) as j:
        yield j


class OnlyDLPack:
    def __init__(self, inner):
        self.inner = inner

    def __dlpack__(self, **options):
        return self.inner.__dlpack__(**options)


class OldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__()


LAYOUTS = [
    lambda a: a,
    lambda a: a.T,
    lambda a: a[::-1, ::3],
    lambda a: a[1:, 2:5],
    lambda a: a[:, :1],
    lambda a: a[:0],
]


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("protocol", [np.asarray, OnlyDLPack, OldDLPack])
def test_every_type_and_layout_comes_back(job, dtype, protocol):
    model = job.model(dtype)
    for columns in (7, 3001):
        whole = np.random.default_rng(1).integers(0, 2 + columns, (6, columns)).astype(dtype)
        for layout in LAYOUTS:
            x = layout(whole)
            y = model(protocol(x))["y"]
            assert (y.dtype, y.shape, y.tobytes()) == (dtype, x.shape, x.tobytes())
            np.testing.assert_array_equal(np.asarray(y), x, strict=True)
            np.testing.assert_array_equal(np.from_dlpack(y), x, strict=True)
    assert model(whole[:2, :3])["y"].tolist() == whole[:2, :3].tolist()


def test_broadcast_arrays_scalars_and_other_buffers(job):
    x = np.broadcast_to(np.arange(3, dtype="float32"), (2, 3))
    assert job.model("float32")(x)["y"].tolist() == x.tolist()
    assert job.model("scalar")(np.float32(2))["y"].item() == 2
    assert np.asarray(job.model("scalar")(3)["y"]).shape == ()
    assert job.model("row")(array.array("f", [1, 2]))["y"].tolist() == [1, 2]


def test_outputs_are_shared_read_only_and_outlive_everything():
    job = rota.Job(identity())
    y = job.model()(np.ones((300, 300), "float32"))["y"]
    first, second, copy = np.asarray(y), np.from_dlpack(y), np.from_dlpack(y, copy=True)
    assert first.ctypes.data == second.ctypes.data != copy.ctypes.data
    assert [a.flags.writeable for a in (first, second, copy)] == [False, False, True]
    job.stop()
    del job, y, first
    gc.collect()
    assert second.sum() == 300 * 300


def test_bfloat16_rounds_to_nearest_even_and_is_never_mistaken(job):
    values = [[1 + 2**-8, 1 + 3 * 2**-8, 1 + 2**-8 + 2**-40, -0.0, math.inf]]
    model = job.model("bfloat16")
    y = model(model(values)["y"])["y"]
    assert y.tolist() == [[1, 1 + 2**-6, 1 + 2**-7, 0, math.inf]]
    assert model(OnlyDLPack(y))["y"].tobytes() == y.tobytes()
    with pytest.raises(TypeError, match="NumPy has no bfloat16"):
        np.asarray(y)


def test_bytes(job):
    model = job.model("bytes")
    y = model(model([["é", b"\0", ""]])["y"])["y"]
    assert y.tolist() == pickle.loads(pickle.dumps(y)).tolist() == [["é".encode(), b"\0", b""]]


@pytest.mark.parametrize(
    ("dtype", "x", "error", "words"),
    [
        ("float32", np.ones((1, 1)), rota.InvalidArgumentError, "'x'.*float32.*not float64"),
        ("float32", np.ones((1, 1), ">f4"), TypeError, "little-endian"),
        ("float32", np.ones((1, 1), "complex64"), TypeError, "no type"),
        ("float32", np.array([[None]]), TypeError, "Python objects"),
        ("float32", np.ones((1,) * 9, "float32"), ValueError, "8 dimensions"),
        ("float32", None, TypeError, "DLPack or the buffer protocol"),
        ("float32", [[1], [1, 2]], ValueError, "'x'.*differ in length"),
        ("float32", [[1], 2], ValueError, "do not fit"),
        ("int8", [[128]], ValueError, "do not fit int8"),
        ("int32", [[1.5]], ValueError, "do not fit int32"),
        ("bool", [[2]], ValueError, "do not fit bool"),
        ("bytes", [[2]], ValueError, "do not fit bytes"),
    ],
)
def test_bad_inputs_are_explained(job, dtype, x, error, words):
    with pytest.raises(error, match=words):
        job.model(dtype)(x)


def test_copy_to_follows_strides_and_checks_the_size():
    target = np.zeros((2, 4), "int16")
    source = rota.tensor([[1, 2], [3, 4]], "int16")
    source.copy_to(target[:, ::2])
    assert target.tolist() == [[1, 0, 2, 0], [3, 0, 4, 0]]
    with pytest.raises(ValueError, match="8 bytes of int16 do not fit an array of 16"):
        source.copy_to(target)
    with pytest.raises(BufferError):
        source.copy_to(source)
