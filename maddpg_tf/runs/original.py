"""The TensorFlow 1 checkpoints of openai/maddpg, read into the arrays of ours."""

import re
from pathlib import Path

from maddpg_tf.core.records import Arrays
from maddpg_tf.errors import UserError

ROLE_OF_SCOPE = {
    "p_func": "actor",
    "q_func": "critic",
    "target_p_func": "target_actor",
    "target_q_func": "target_critic",
}
VARIABLE = re.compile(r"(agent_\d+)/(\w+_func)/fully_connected(?:_(\d))?/(weights|biases)")


def checkpoint_prefix(path: Path) -> str | None:
    """Its --save-dir is a prefix: `dir/` gives `dir/.index`, and `dir/name` `dir/name.index`."""
    if (path / ".index").is_file():
        return f"{path}/"
    if Path(f"{path}.index").is_file():
        return str(path)
    if path.name.endswith(".index") and path.is_file():
        return str(path).removesuffix(".index")
    inside = sorted(path.glob("*.index"))
    if len(inside) > 1:
        raise UserError(f"{path} holds several checkpoints. Name one, as in {inside[0]}.")
    return str(inside[0]).removesuffix(".index") if inside else None


def read_checkpoint(prefix: str) -> Arrays:
    """Networks and targets. The path inside its `checkpoint` file is often stale, and not used."""
    import tensorflow as tf  # only here, so that looking for a checkpoint is quick

    arrays = {}
    try:
        reader = tf.compat.v1.train.NewCheckpointReader(prefix)
        for name in reader.get_variable_to_shape_map():
            if (match := VARIABLE.fullmatch(name)) and match[2] in ROLE_OF_SCOPE:
                index = 2 * int(match[3] or 0) + (match[4] == "biases")
                arrays[f"{match[1]}/{ROLE_OF_SCOPE[match[2]]}/{index}"] = reader.get_tensor(name)
    except (tf.errors.OpError, RuntimeError, IndexError, ValueError) as error:
        raise UserError(
            f"Cannot read the checkpoint {prefix}: {str(error).splitlines()[0]}. It needs its "
            ".index and .data files, both whole; they may be hidden."
        ) from None
    agents = {name.split("/")[0] for name in arrays}
    expected = {
        f"agent_{i}/{role}/{k}"
        for i in range(len(agents))
        for role in ROLE_OF_SCOPE.values()
        for k in range(6)
    }
    if not arrays or arrays.keys() != expected:
        raise UserError(
            f"{prefix} is not a checkpoint of openai/maddpg: agent_0, agent_1, ... must each have "
            "p_func, q_func and their targets, of three fully_connected layers."
        )
    return arrays
