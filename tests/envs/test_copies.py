"""Copies in other processes play the same game, and do not stand in the way of stopping."""

import contextlib
import os
import signal
import time
import types

import cloudpickle
import numpy as np
import pytest
from cases import small
from cases.own_generator import Demand
from environments import opened

from maddpg_tf import UserError
from maddpg_tf.core.records import Config
from maddpg_tf.envs import remote
from maddpg_tf.envs.loading import variables
from maddpg_tf.envs.loading.importing import forgotten_afterwards, module_from
from maddpg_tf.envs.loading.opening import for_another_process
from maddpg_tf.errors import RunWarning
from maddpg_tf.system.stopping import stop_requests
from maddpg_tf.training.copies import copies_of


@contextlib.contextmanager
def copy_of(source, **given):
    env = opened(source, action_size=1, **given)
    sent = for_another_process(env.settings, None if isinstance(source, str) else source)
    copy = remote.RemoteEnv(cloudpickle.dumps((env.settings, sent)))
    with contextlib.closing(copy):
        copy.begin("reset", 0)()
        yield copy


@pytest.mark.slow
@pytest.mark.parametrize("source", [small.Priced, "cases.small:Priced"])
def test_a_copy_plays_with_the_variables_that_a_script_has_set(source, monkeypatch):
    monkeypatch.setattr(small, "PRICE", 10)
    with copy_of(source) as copy:
        assert copy.begin("step", np.zeros((2, 1)))().reward.tolist() == [10, 10]


MARKET = """
import dataclasses, enum

class Mode(enum.Enum):
    CALM = 1
    WILD = 2

@dataclasses.dataclass(frozen=True)
class Costs:
    fee: float = 1.0

class Shop:
    stock = 1

MODE, TAXES, LATER, COSTS = Mode.CALM, {"low": 1}, None, Costs()
"""


def test_variables_of_every_kind_reach_a_fresh_import(tmp_path, imports_undone):
    (tmp_path / "market.py").write_text(MARKET)
    with forgotten_afterwards():
        market = module_from(tmp_path / "market.py")
        market.MODE, market.Shop.stock, market.TAXES["high"] = market.Mode.WILD, 2, 3
        market.LATER, market.COSTS = market.Costs(4.0), market.Costs(5.0)
        sent = {path: x for path, x in variables.users_variables().items() if path[0] == "market"}
        fresh = module_from(tmp_path / "market.py")
        variables.restore(sent)
    assert fresh is not market and fresh.MODE is fresh.Mode.WILD and fresh.Mode.CALM.value == 1
    assert (fresh.Shop.stock, fresh.TAXES) == (2, {"low": 1, "high": 3})
    assert (fresh.LATER.fee, fresh.COSTS.fee) == (4, 5)


@pytest.mark.slow
def test_a_copy_outlasts_sigterm_and_a_hung_one_is_ended(monkeypatch):
    def make():
        env = small.Dial()
        step = env.step
        env.step = lambda actions: time.sleep(60) if env.time else step(actions)
        return env

    monkeypatch.setattr(remote, "PATIENCE", 0.2)
    with copy_of(make) as copy, stop_requests():
        os.kill(copy._child.process.pid, signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
        assert not copy.begin("step", np.zeros((2, 1)))().ended
        with pytest.raises(UserError, match="hung"):
            copy.begin("step", np.zeros((2, 1)))()
        assert not copy._child.process.is_alive()


@pytest.mark.parametrize(
    "given", [{"num_envs": 2, "env_processes": False}, {"algorithm": "a3c", "workers": 2}]
)
def test_training_warns_of_copies_that_a_seed_cannot_tell_apart(given):
    env = opened(Demand, **given)
    env.env.rng = types.SimpleNamespace(random=np.random.default_rng(42).random)
    with pytest.warns(RunWarning, match="copies all play the same episodes"):
        list(copies_of(env, Config(env.settings, env.agents), Demand, has_rule=False))
