"""The pickles of openai/maddpg: its learning curves and its --benchmark records."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from maddpg_tf.core.records import Arrays
from maddpg_tf.errors import UserError
from maddpg_tf.runs.files import replacing

MAX_BYTES = 50_000_000


class _Dtype:
    """Stands in for NumPy's, so that nothing in a file reaches NumPy but a number's bytes."""

    def __init__(self, code: str, *_: Any) -> None:
        if code not in ("f2", "f4", "f8", "i4", "i8"):
            raise pickle.UnpicklingError(f"it holds values of type {code!r}")
        self.code, self.order = code, "<"

    def __setstate__(self, state: tuple) -> None:
        self.order = ">" if state[1] == ">" else "<"


def _scalar(dtype: _Dtype, data: bytes) -> float:
    return float(np.frombuffer(data, dtype.order + dtype.code).item())


class _NumbersOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("numpy", "dtype"):
            return _Dtype
        if name == "scalar" and module in ("numpy.core.multiarray", "numpy._core.multiarray"):
            return _scalar
        if (module, name) == ("_codecs", "encode"):  # how protocol 2 writes bytes
            return lambda text, _: text.encode("latin1")
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, which was not run")


def read_numbers(path: Path) -> np.ndarray:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB")
        values = _NumbersOnly(io.BytesIO(path.read_bytes())).load()
        if not (isinstance(values, list) and all(type(each) in (float, int) for each in values)):
            raise ValueError("it holds something else")
        return np.array(values, float)
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise UserError(f"Cannot read {path} as a list of rewards: {error}.") from None


def read_curves(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """Totals, and [rows, agents] if they are there, from either of an experiment's two files."""
    name = path.name.replace("_agrewards.pkl", "_rewards.pkl")
    if name != path.name and path.exists() and not path.with_name(name).exists():
        raise UserError(f"{path} does not say how many agents there are. Put {name} beside it.")
    totals = read_numbers(path.with_name(name))
    sibling = path.with_name(name.replace("_rewards.pkl", "_agrewards.pkl"))
    if sibling.name == name or not sibling.exists() or not len(totals):
        return totals, None
    interleaved = read_numbers(sibling)
    if len(interleaved) % len(totals):
        raise UserError(
            f"{sibling} has {len(interleaved)} numbers, which is no multiple of the {len(totals)} "
            f"in {name}."
        )
    return totals, interleaved.reshape(len(totals), -1)


def write_curves(folder: Path, name: str, rewards: Arrays) -> None:
    by_agent = [column for key, column in rewards.items() if key.startswith("return_agent_")]
    write_pickle(folder / f"{name}_rewards.pkl", rewards["return_total"].tolist())
    write_pickle(folder / f"{name}_agrewards.pkl", np.stack(by_agent, 1).ravel().tolist())


def write_pickle(path: Path, values: list) -> None:
    with replacing(path) as file:
        pickle.dump(values, file, protocol=3)  # the original's Python reads this
