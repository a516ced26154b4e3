"""Usage: maddpg-tf compare [RUN...] [--evaluate] [--output table.md]

A RUN is a run folder, a folder of them, or a reward pickle of openai/maddpg. The seeds of each
setting make one row: their last logged return, or with --evaluate their metrics.
"""

from collections.abc import Sequence

from maddpg_tf.analysis.curves import curves_in
from maddpg_tf.cli import plot
from maddpg_tf.cli.flags import Flags, runs_named, say
from maddpg_tf.config.settings import Settings, check_play
from maddpg_tf.errors import UserError
from maddpg_tf.runs.files import as_path, check_writable, replacing
from maddpg_tf.studies import compare


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add("output", str, None, "Also write the table here: .md or .csv.")
    flags.add("evaluate", bool, False, "Play each run, and put its metrics beside the paper's.")
    flags.add("episodes", int, 1000, "How many each run plays.")
    flags.add("columns", list, None, "A logged column or a metric to show. May be repeated.")
    plot.define_pickles(flags)
    return flags


def main(arguments: Sequence[str]) -> None:
    flags = define()
    runs = runs_named(flags.parse(arguments))
    check_play(flags.episodes, Settings.seed)
    if output := as_path(flags.output):
        if output.suffix.lower() not in (".md", ".csv"):
            raise UserError(f"Cannot write {output}: its name must end in .md or .csv.")
        check_writable(output.parent)
    curves, names = curves_in(runs, flags.scenario, flags.save_rate), flags.columns or ()
    if flags.evaluate:
        results = list(compare.evaluated(curves, names, flags.episodes))
    else:
        results = list(compare.logged(curves, names))
    print(text := compare.to_markdown(results))
    if output:
        text = compare.to_csv(results) if output.suffix.lower() == ".csv" else f"{text}\n"
        with replacing(output) as file:
            file.write(text.encode())
        say(f"Wrote {output}.")
