"""Names a traced graph by what it computes, so that equal graphs are compiled once.

TensorFlow gives each trace a serial number, and finds compiled code by that name. The runs of a
sweep would therefore each compile the same code again, and so would each start of a command.
"""

import hashlib
from typing import Any

from tensorflow.python.eager import context


def registered(traced: Any, salt: str) -> bytes:
    """Returns the name under which TensorFlow can now call this concrete function."""
    return _register(traced.inference_fn, salt.encode(), {}).encode()


def _register(function: Any, salt: bytes, names: dict[str, str]) -> str:
    """The bodies of its loops and branches come first, since it refers to them by name."""
    for child in function.children:
        if child.name.decode() not in names:
            names[child.name.decode()] = _register(child, salt, names)
    definition = function.definition
    _without_serial_numbers(definition, names)
    digest = hashlib.sha256(salt + definition.SerializeToString(deterministic=True)).hexdigest()
    definition.signature.name = name = f"maddpg_tf_{digest[:32]}"
    if not context.context().has_function(name):
        context.context().add_function_def(definition)
    return name


def _without_serial_numbers(definition: Any, names: dict[str, str]) -> None:
    """They are in the names of functions, of captured tensors and of hand-written gradients."""
    definition.signature.name = ""
    inputs = {}
    for k, argument in enumerate(definition.signature.input_arg):
        inputs[argument.name] = argument.name = f"input__{k}"
    for each in definition.arg_attr.values():
        each.attr.pop("_user_specified_name", None)
    for output, source in definition.ret.items():
        definition.ret[output] = inputs.get(source, source)
    for node in definition.node_def:
        node.input[:] = [
            "^" + inputs.get(each[1:], each[1:]) if each[0] == "^" else inputs.get(each, each)
            for each in node.input
        ]
        node.attr.pop("_gradient_op_type", None)
        node.op = names.get(node.op, node.op)
        for value in node.attr.values():
            for called in [value.func] if value.HasField("func") else value.list.func:
                called.name = names[called.name]
