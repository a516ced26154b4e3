"""Redraws the docs' curves from the CSV files in results/, and a frame of each scenario.

python docs/draw.py
"""

from PIL import Image
from tables import ROOT, runs

import maddpg_tf
from maddpg_tf.config.settings import BUILT_IN
from maddpg_tf.studies.paper import EXPERIMENTS
from maddpg_tf.studies.report import draw_figure

PICTURES = ROOT / "docs" / "pictures"
MORE = [f"simple_{name}" for name in ("adversary", "crypto", "push", "reference", "world_comm")]
CURVES = {
    "more_curves": (("layer_norm", "openai"), MORE),
    "tutorial": (("tutorial",), ("simple_tag",)),
    "asynchronous": (("asynchronous",), ("*",)),
    "curves": (("layer_norm", "openai", "fast"), ("simple_spread", "simple_tag")),
    "mapping": (("own",), ("mapping",)),
}

if __name__ == "__main__":
    for name, (groups, tasks) in CURVES.items():
        chosen = [run for task in tasks for group in groups for run in runs(group, task)]
        maddpg_tf.plot(chosen, PICTURES / f"{name}.png")
    for name, experiment in EXPERIMENTS.items():
        if experiment.drawn:
            draw_figure(name, ROOT / "results" / "paper", PICTURES / f"{name}.png")
    for name in BUILT_IN:
        env = maddpg_tf.parallel_env(name, render_mode="rgb_array")
        env.reset(seed=3)
        for k, agent in enumerate(env.agents):
            env.action_space(agent).seed(k)
        env.step({agent: env.action_space(agent).sample() ** 3 for agent in env.agents})
        Image.fromarray(env.render()).save(PICTURES / f"{name}.png", optimize=True)
