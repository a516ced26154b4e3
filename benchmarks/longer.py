"""Trains three times as long for the claims of the paper that `reproduce` leaves undecided.

python benchmarks/longer.py [--jobs 2]

It takes about three hours of one core, and it resumes.
"""

import argparse
from pathlib import Path

from maddpg_tf import api
from maddpg_tf.studies.experiment import Experiment, Setting
from maddpg_tf.studies.paper import EPISODES, TABLE_5, TABLE_6
from maddpg_tf.studies.report import merge_scores
from maddpg_tf.studies.reproduce import Study, curve
from maddpg_tf.studies.running import run_jobs
from maddpg_tf.studies.sweep import is_finished

RESULTS = Path(__file__).parents[1] / "results" / "longer"
LONGER = {"num_episodes": 3 * EPISODES, "save_rate": 5000}


def lengthened(setting: Setting | None) -> Setting | None:
    return setting and setting._replace(settings=setting.settings | LONGER)


def one_claim(experiment: Experiment, start: str, seeds: range) -> Experiment:
    [claim] = [each for each in experiment.claims if each.text.startswith(start)]
    lines = tuple(
        line._replace(trained=lengthened(line.trained), good=lengthened(line.good))
        for line in experiment.lines
        if line.label in (claim.higher, claim.lower)
    )
    measures = tuple(each for each in experiment.measures if each.label == claim.measure)
    return experiment._replace(measures=measures, lines=lines, claims=(claim,), seeds=seeds)


UNDECIDED = (
    one_claim(TABLE_6, "Deception", range(21, 26)),
    one_claim(TABLE_6, "Predator-prey", range(21, 26)),
    one_claim(TABLE_5, "MADDPG friends outdo", range(21, 31)),
)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--output", type=Path, default=RESULTS)
    parser.add_argument("--save-dir", type=Path, default=Path("runs/longer"), help="to resume in")
    flags = parser.parse_args()
    study = Study(flags.save_dir)
    flags.output.mkdir(exist_ok=True)
    left = [job for job, _ in study.jobs(UNDECIDED) if not is_finished(job, study.root)]
    for job, error in run_jobs(left, study.root, flags.jobs):
        print(job.name, error or "finished", flush=True)
        if not error:
            run, name = api.load(study.root / job.name), job.name.rpartition("-")[0]
            for team in ("return_adversary", "return_good"):
                merge_scores(flags.output / "curves.csv", curve(name, run, team))
    for experiment in UNDECIDED:
        merge_scores(flags.output / "scores.csv", study.scores(experiment))
