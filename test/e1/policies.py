"""A linear policy in the vendor's format, written straight as ONNX's protobuf."""

import numpy as np


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _message(*fields):
    encoded = b""
    for tag, value in fields:
        if isinstance(value, int):
            encoded += _varint(tag << 3) + _varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += _varint(tag << 3 | 2) + _varint(len(data)) + data
    return encoded


def _row(name, size):
    shape = _message((1, _message((1, 1))), (1, _message((1, size))))
    return _message((1, name), (2, _message((1, _message((1, 1), (2, shape))))))


def write_policy(path, weights, stiffness=1500, damping=40):
    """actions = obs @ weights. With the default gains, a robot whose actions are zero stands like a statue."""
    rows, columns = weights.shape
    tensor = _message((1, rows), (1, columns), (2, 1), (8, "weights"), (9, weights.astype("<f4").tobytes()))
    node = _message((1, "obs"), (1, "weights"), (2, "actions"), (4, "MatMul"))
    graph = _message((1, node), (2, "linear"), (5, tensor), (11, _row("obs", rows)), (12, _row("actions", columns)))
    trained = {"action_scale": 1, "joint_stiffness": stiffness, "joint_damping": damping}
    metadata = [(14, _message((1, key), (2, ",".join([str(value)] * 12)))) for key, value in trained.items()]
    path.write_bytes(_message((1, 6), (8, _message((2, 11))), (7, graph), *metadata))
    return path


def statue(path):
    """Stands. A turn command twists its hips, and a forward command tips it over its toes."""
    weights = np.zeros((5, 45, 12))
    weights[-1, 0, 8:10] = -0.4
    weights[-1, 2, 0:2] = -0.1
    return write_policy(path, weights.reshape(225, 12))
