from pathlib import Path

from maddpg_tf.envs.opening import open_env
from maddpg_tf.maddpg.layout import Layout
from maddpg_tf.settings import resolve

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"


def layout_of(scenario, **given):
    settings = resolve(scenario=scenario, **given)
    return Layout(open_env(settings).agents, settings)


def without_seconds(run):
    return {name: column.tolist() for name, column in run.rewards.items() if name != "seconds"}
