"""Usage: maddpg-tf reproduce [table1 ... table6 figure4 figure7] [--quick] [flags]

Trains what the paper's tables and figures need, all of them if none is named, and reports our
values beside the paper's. Run it again to resume, or to add seeds to the stored scores.
"""

from maddpg_tf.cli import jobs
from maddpg_tf.cli.flags import Flags
from maddpg_tf.config.recipes import RECIPES
from maddpg_tf.errors import check_known
from maddpg_tf.runs.files import as_path, check_writable, replacing
from maddpg_tf.runs.folder import ROOT
from maddpg_tf.studies.paper import EXPERIMENTS
from maddpg_tf.studies.report import report, scores_in
from maddpg_tf.studies.reproduce import Study
from maddpg_tf.studies.sweep import cores_to_use, is_finished

COMPARABLE = [name for name in RECIPES if name != "tutorial"]  # which plays another game
TOO_SHORT = "These runs are far too short to learn. They only show that the command works."


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add("save_dir", str, None, "For the runs and the report. Unset: runs/paper-RECIPE.")
    flags.add("recipe", str, "openai", f"One of: {', '.join(COMPARABLE)}.")
    flags.add("quick", bool, False, "Two seeds of 300 episodes, to see the whole path.")
    flags.add("seeds", str, None, "As in 1-5. Unset: the ten that each experiment names.")
    flags.add("dry_run", bool, False, "State the cost, and stop.")
    jobs.define(flags)
    return flags


def main(flags: Flags) -> None:
    names = list(dict.fromkeys(name.lower() for name in flags.arguments or EXPERIMENTS))
    check_known("experiment", names, EXPERIMENTS)
    check_known("recipe for the paper's games", [flags.recipe], COMPARABLE)
    suffix = "-quick" if flags.quick else ""
    root = as_path(flags.save_dir) or ROOT / f"paper-{flags.recipe}{suffix}"
    check_writable(root)
    study = Study(root, flags.recipe, flags.seeds and jobs.seeds_in(flags.seeds), flags.quick)
    study.check_stored()
    needed = study.jobs([EXPERIMENTS[name] for name in names])
    left = [(job, seconds) for job, seconds in needed if not is_finished(job, root)]
    episodes = sum(job.settings["num_episodes"] for job, _ in left)
    minutes, cores = sum(seconds for _, seconds in left) / 60, cores_to_use(flags.jobs)
    here = "" if flags.ray_address else f", or {minutes / cores:,.0f} on the {cores} used here"
    print(
        f"{len(needed)} runs in {root}, with {len(left)} left to train: {episodes:,} episodes.",
        f"That is roughly {minutes:,.0f} minutes of one core{here}.",
        flush=True,
    )
    if flags.dry_run:
        return
    failed = jobs.run(flags, [job for job, _ in left], root)

    for name in names:
        study.store(name)
    scores, warning = scores_in(root), f"{TOO_SHORT}\n\n" if flags.quick else ""
    print(f"\n{warning}{report({name: scores[name] for name in names})}\n")
    with replacing(root / "report.md") as file:
        file.write(f"# Lowe et al. 2017\n\n{warning}{report(scores)}\n".encode())
    print(f"Wrote {root / 'report.md'}, and each seed's scores as CSV beside it.")
    jobs.exit_if_any(failed)
