"""What `Compiled` saves over TensorFlow's two public ways to call a compiled function.

python benchmarks/calls.py

`Compiled` uses a private method of TensorFlow, which is worth keeping only while it is much faster.
The function is one layer of three actors, so nearly all of the time is the call's own. It writes
calls.csv. Run it on a quiet machine.
"""

import timeit

import numpy as np
from timing import parser, store

from maddpg_tf.system.compiling import Compiled

CALLS = 1000  # in a round


def main() -> None:
    import tensorflow as tf  # after maddpg_tf, which sets its options

    flags = parser(__doc__, rounds=7).parse_args()
    kernel, obs = tf.Variable(tf.ones((3, 18, 64))), np.ones((3, 1, 18), np.float32)

    def layer(obs: tf.Tensor) -> list[tf.Tensor]:
        return [tf.nn.relu(obs @ kernel)]

    function, compiled = tf.function(layer, jit_compile=True, autograph=False), Compiled(layer)
    concrete = function.get_concrete_function(tf.constant(obs))
    ways = {
        "Compiled": lambda: compiled(obs),
        "tf.function": lambda: function(obs),
        "ConcreteFunction": lambda: concrete(tf.constant(obs)),
    }
    for call in ways.values():
        call()
    rows = []
    for number in range(1, flags.rounds + 1):
        for name, call in ways.items():
            seconds = round(timeit.timeit(call, number=CALLS), 4)
            rows.append({"call": name, "round": number, "count": CALLS, "seconds": seconds})
    store(flags.output / "calls.csv", rows)


if __name__ == "__main__":
    main()
