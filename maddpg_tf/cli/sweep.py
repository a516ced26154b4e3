"""Usage: maddpg-tf sweep --scenario NAME --seeds 1-5 --vary tau=0.01,0.2 --save-dir DIR [flags]

Trains every seed of every combination, each in a folder under DIR. Run it again to resume:
finished runs are skipped, and interrupted ones restored. It takes the settings of `train`.
"""

from maddpg_tf.cli import jobs
from maddpg_tf.cli.flags import Flags, command_line
from maddpg_tf.errors import UserError
from maddpg_tf.runs.files import as_path, check_writable
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.studies.sweep import check_same_task, cores_to_use, grid, is_finished


def define() -> Flags:
    flags = Flags(__doc__, most=0, hint=jobs.LISTS)
    flags.add("seeds", str, "1-3", "Numbers and ranges, as in 1,2,7-9.")
    flags.add(
        "vary",
        list,
        None,
        "NAME=A,B,... of a setting, of option.NAME, at_most.METRIC or at_least.METRIC. May be "
        "repeated.",
    )
    jobs.define_with_settings(flags, "runs")
    return flags


def main(flags: Flags) -> None:
    fixed = flags.given(jobs.NAMES)
    all_jobs = grid(fixed, jobs.varied_in(flags.vary or (), fixed), jobs.seeds_in(flags.seeds))
    where = "the cluster" if flags.ray_address else f"{cores_to_use(flags.jobs)} core(s)"
    root = as_path(flags.save_dir) or RunFolder.new("sweep").path
    check_writable(root)
    if RunFolder(root).holds_run:
        raise UserError(f"{root} is a run. A sweep needs a folder for its runs.")
    for job in all_jobs:
        check_same_task(job, root)
    left = [job for job in all_jobs if not is_finished(job, root)]
    print(f"{len(all_jobs)} runs in {root}, with {len(left)} left to train on {where}.", flush=True)
    failed = jobs.run(flags, left, root)
    if len(failed) < len(all_jobs):
        print(f"To see the results: {command_line('compare', root)}")
    jobs.exit_if_any(failed)
