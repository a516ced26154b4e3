"""BenchMARL's MADDPG on VMAS spread, at its fastest settings for the original's schedule.

peers.py runs this with the Python that has BenchMARL. A batch is 2,000 episodes and 500 updates.
"""

import torch
from benchmarl.algorithms import MaddpgConfig
from benchmarl.environments import VmasTask
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.experiment.callback import Callback
from benchmarl.models import MlpConfig

EPISODES, STEPS, BATCHES = 2000, 25, 100


class Report(Callback):
    def on_train_end(self, training_td: object, group: str) -> None:
        print(f"\nepisodes {self.experiment.total_frames // STEPS}", flush=True)


torch.set_num_threads(1)
task = VmasTask.SIMPLE_SPREAD.get_from_yaml()
task.config["max_steps"] = STEPS
algorithm = MaddpgConfig.get_from_yaml()
algorithm.share_param_critic = False
model = MlpConfig(num_cells=[64, 64], layer_class=torch.nn.Linear, activation_class=torch.nn.ReLU)
config = ExperimentConfig.get_from_yaml()
config.share_policy_params = False
config.off_policy_n_envs_per_worker = EPISODES
config.off_policy_collected_frames_per_batch = EPISODES * STEPS
config.off_policy_n_optimizer_steps = EPISODES * STEPS // 100
config.off_policy_train_batch_size = 1024
config.max_n_frames = BATCHES * EPISODES * STEPS
config.evaluation = config.render = config.create_json = False
config.loggers, config.save_folder = [], "."
Experiment(task, algorithm, model, 0, config, callbacks=[Report()]).run()
