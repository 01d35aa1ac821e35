"""Writes small ONNX models, in as much of the protobuf format as they need."""

TYPES = {"float32": 1, "int64": 7, "bytes": 8, "bool": 9, "float8": 17}


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *values):
    encoded = b""
    for value in values:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def port(name, dtype, *sizes):
    """A size is a number, a name, or None."""
    dims = [b"" if size is None else field(1 + isinstance(size, str), size) for size in sizes]
    tensor = field(1, TYPES[dtype]) + field(2, field(1, *dims))
    return field(1, name) + field(2, field(1, tensor))


def node(op, inputs, output, **numbers):
    attributes = [field(1, key) + field(3, value) + field(20, 2) for key, value in numbers.items()]
    return field(1, *inputs) + field(2, output) + field(4, op) + field(5, *attributes)


def weight(name, array):
    head = field(1, *array.shape) + field(2, TYPES[array.dtype.name]) + field(8, name)
    return head + field(9, array.tobytes())


def write(path, inputs, nodes, outputs, weights=()):
    graph = field(1, *nodes) + field(2, "g") + field(5, *weights)
    graph += field(11, *inputs) + field(12, *outputs)
    path.write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 17)))
    return path
