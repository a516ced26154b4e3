"""Compiling is four fifths of a tiny run's time, so the tests do less of it, in two ways.

A tiny run compiles without LLVM's optimisation: in 40% of the time, to code that is 7 times slower.
A run whose traced graph equals a recent one's calls that compiled code, with its own variables.
The tests that restore a killed process still compare code that was compiled twice.
"""

import contextlib
import hashlib
import os
import re
import types
from unittest import mock

from maddpg_tf.system.compiling import Compiled
from maddpg_tf.training.run import Training

FLAGS = "--xla_flags_reset=true --xla_backend_optimization_level={}"  # reset: read at each compile
KEPT = 8  # graphs. Each keeps its first run's variables alive, and a replay can be large


def optimised():
    """As a user's run compiles. It is a context or a decorator."""
    return mock.patch.dict(os.environ, XLA_FLAGS=FLAGS.format(3))


def is_tiny(settings):
    steps = settings.num_steps or settings.num_episodes * (settings.max_episode_len or 25)
    return settings.num_units <= 16 or steps <= 5000


def fingerprint(traced):
    """Of the graph, without the serial numbers that TensorFlow gives functions and captures."""
    graph = traced.graph.as_graph_def()
    functions = sorted(
        graph.library.function, key=lambda f: f.signature.name.split("_")[-1].zfill(12)
    )
    names = [each.signature.name for each in functions]
    names += [f'"{node.name}"' for node in graph.node if node.name.isdigit()]
    text = "".join(map(str, [*graph.node, *functions]))
    for k, name in enumerate(names):
        text = re.sub(rf"{re.escape(name)}(?!\d)", f"<{k}>", text)
    text += f"{traced.structured_outputs} {os.environ['XLA_FLAGS']}"
    return hashlib.sha256(text.encode()).digest()


def install():
    os.environ["XLA_FLAGS"] = FLAGS.format(0)
    run, trace, recent = Training.run, Compiled._trace, {}

    def run_at_its_level(self):
        with contextlib.nullcontext() if is_tiny(self.settings) else optimised():
            yield from run(self)

    def trace_and_share(self, tensors):
        traced = trace(self, tensors)
        if not self._function._jit_compile:
            return traced
        key = fingerprint(traced)
        recent[key] = recent.pop(key, traced)
        if len(recent) > KEPT:
            del recent[next(iter(recent))]
        return types.SimpleNamespace(
            inference_fn=recent[key].inference_fn, captured_inputs=traced.captured_inputs
        )

    Training.run, Compiled._trace = run_at_its_level, trace_and_share
