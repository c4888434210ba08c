"""Python values as JSON, with their numeric arrays in the HDF5 file beside it."""

from typing import Any

import h5py
import numpy as np

from ._files import read_whole
from ._h5_layout import Datasets

Json = dict[str, Any]


def _encode(value: object, file: h5py.File) -> object:
    if isinstance(value, np.ndarray) and value.dtype.kind in "OUT":
        return {"objects" if value.dtype == object else "text": value.tolist()}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "Mm":
        return {"times": [value.dtype.name, value.astype(np.int64).tolist()]}
    if isinstance(value, np.ndarray):
        name = f"array_{len(file)}"
        file.create_dataset(name, data=value, fletcher32=True)
        return {"array": name}
    if isinstance(value, dict):
        pairs = [[_encode(part, file) for part in item] for item in value.items()]
        return {"dict": pairs}
    if isinstance(value, tuple | list):
        return {"tuple": [_encode(item, file) for item in value]}
    if isinstance(value, type | np.dtype):
        return {"dtype": np.dtype(value).name}
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: object, arrays: Datasets) -> object:
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    match tag:
        case "text" | "objects":
            return np.array(content, dtype=str if tag == "text" else object)
        case "times":
            dtype, counts = content
            return np.array(counts, np.int64).astype(dtype)[()]
        case "array":
            return read_whole(arrays[content])
        case "dict":
            return {_decode(k, arrays): _decode(v, arrays) for k, v in content}
        case "tuple":
            return tuple(_decode(item, arrays) for item in content)
        case "dtype":
            return np.dtype(content).type
        case "ranges" | "stream":  # format 1's wrappers around a dict
            return _decode(content, arrays)
    raise ValueError(f"unknown kind of value: {tag}")


def encode_all(values: dict[str, object], file: h5py.File) -> Json:
    return {key: _encode(value, file) for key, value in values.items()}


def decode_all(values: Json, arrays: Datasets) -> dict[str, object]:
    return {key: _decode(value, arrays) for key, value in values.items()}
