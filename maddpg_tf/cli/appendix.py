"""Usage: maddpg-tf appendix [RUN...] [--output settings.tex] [--output methods.bib]

A RUN is a run folder, or a folder of them. The table has the settings that applied, the seeds and
the versions, with a column for each method.
"""

from maddpg_tf.cli.flags import Flags, runs_named, say
from maddpg_tf.cli.plot import labels, outputs
from maddpg_tf.studies.appendix import FORMATS, appendix


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add(
        "output",
        list,
        None,
        "Also write the table (.md, .csv, .tex), or the methods' BibTeX (.bib). May be repeated.",
    )
    flags.add("labels", list, None, "NAME=TEXT for a method or a setting. May be repeated.")
    return flags


def main(flags: Flags) -> None:
    runs = runs_named(flags.arguments)
    paths = outputs(flags, FORMATS)
    table = appendix(runs, labels=labels(flags))
    print(table, flush=True)
    for output in paths:
        say(f"Wrote {table.save(output)}.")
