"""Written for multiagent-particle-envs: a scripted runner, a heavy movable ball, a done."""

import numpy as np
from multiagent.core import Action, Agent, Landmark, World
from multiagent.scenario import BaseScenario


def run_east(agent, world):
    action = Action()
    action.u = np.array([1.0, 0.0])
    return action


class Scenario(BaseScenario):
    def make_world(self, noise=None):
        world = World()
        world.dt, world.damping, world.collaborative = 0.2, 0.5, True
        world.agents = [Agent() for _ in range(3)]
        for agent in world.agents:
            agent.silent, agent.adversary, agent.u_noise = True, False, noise
        world.agents[0].adversary = True
        world.agents[2].action_callback = run_east
        world.agents[2].initial_mass = 2.0
        ball = Landmark()
        ball.movable = True
        world.landmarks = [ball]
        self.reset_world(world)
        return world

    def reset_world(self, world):
        world.ticks = 0
        for k, entity in enumerate(world.entities):
            entity.state.p_pos = np.array([0.0, 0.5 * k])
            entity.state.p_vel = np.zeros(2)
        world.landmarks[0].state.p_vel = np.array([1.0, 0.0])

    def reward(self, agent, world):
        return 1.0 if agent.adversary else 2.0

    def observation(self, agent, world):
        world.ticks += 1
        return np.concatenate([agent.state.p_pos, world.agents[2].state.p_pos])

    def done(self, agent, world):
        return world.agents[2].state.p_pos[0] > 0.2

    def benchmark_data(self, agent, world):
        return {"east": world.agents[2].state.p_pos[0]}
