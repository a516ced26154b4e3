"""Usage: maddpg-tf compare [RUN...] [--evaluate] [--output table.tex]
       maddpg-tf compare RUN... random FILE.py:RULE     beside baselines
       maddpg-tf compare RUN... --against NAME --output figure.pdf
       maddpg-tf compare RUN... --cdf steps --column NAME --output figure.pdf

A RUN is a run folder, a folder of them, or a reward pickle of openai/maddpg. The seeds of each
setting make one row: their last logged return, or with --evaluate their metrics.
"""

from maddpg_tf.cli import plot
from maddpg_tf.cli.flags import Flags, name_and_values, runs_named, say
from maddpg_tf.cli.playing import define_some
from maddpg_tf.config.fields import literal
from maddpg_tf.errors import UserError, flag
from maddpg_tf.figures import canvas


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add(
        "output",
        list,
        None,
        "Also write a table (.md, .csv, .tex), marl-eval's .json, or a figure (.pdf, .svg, .png). "
        "May be repeated.",
    )
    flags.add(
        "columns",
        list,
        None,
        "A logged column or a metric to show. With min: or max: before it, its best entry is in "
        "bold. May be repeated.",
    )
    flags.add("minus", str, None, "A method's name. Show each row's paired difference from it.")
    flags.add("evaluate", bool, False, "Play each run, and put its metrics beside the paper's.")
    flags.add("episodes", int, 1000, "How many each run plays.")
    define_some(flags, "cases", "greedy", "checkpoint")
    flags.add("options", dict, None, "NAME=VALUE: play each run with it. May be repeated.")
    flags.add(
        "vary",
        list,
        None,
        "option.NAME=A,B,...: play each run with each of these values. rule.NAME=A,B,...: play the "
        "rules with each value of that keyword. May be repeated.",
    )
    flags.add("matched", bool, False, "A run that was trained with one of those plays only that.")
    flags.add("against", str, None, "The varied setting, or the column, along a figure's x axis.")
    flags.add("cdf", str, None, "Draw cumulative distributions, over `episodes` or over `steps`.")
    flags.add("wide", bool, False, "Give each metric columns in a .csv file, and not rows.")
    plot.define_shared(flags)
    return flags


def main(flags: Flags) -> None:
    runs = flags.arguments or runs_named([])
    # pandas takes a while to import, which --help need not wait for.
    from maddpg_tf.studies import comparison
    from maddpg_tf.studies.compare import compare

    outputs = plot.outputs(flags, (*comparison.FORMATS, *canvas.FORMATS))
    look = plot.look(flags)
    text = {"labels": look.pop("labels"), "math": look.pop("math", False)}
    if drawn := [output for output in outputs if output.suffix.lower() in canvas.FORMATS]:
        canvas.Look(**text, **look)
    elif given := [*flags.given(["against", "cdf"]), *filter(look.get, look)]:
        raise UserError(f"{flag(given[0])} is for a figure. Add --output figure.pdf.")
    if flags.cdf:
        comparison.check_cdf(flags.cdf, flags.against, flags.minus)
    table = compare(
        runs,
        evaluate=flags.evaluate or bool(flags.cdf),
        vary=dict(map(_values, flags.vary or ())),
        against=flags.against or bool(drawn and not flags.cdf),
        **text,
        **flags.given(["columns", "minus", "matched", "scenario", "save_rate"]),
        **flags.given(["episodes", "cases", "greedy", "checkpoint", "options"]),
    )
    print(table, flush=True)
    for output in outputs:
        if output in drawn:
            table.plot(output, against=flags.against, cdf=flags.cdf, **look)
        else:
            table.save(output, wide=flags.wide)
        say(f"Wrote {output}.")


def _values(text: str) -> tuple[str, list]:
    name, pieces = name_and_values(text)
    if not name.startswith(("option.", "rule.")):
        raise UserError(
            f"--vary takes option.NAME=A,B,... or rule.NAME=A,B,... here, not {text!r}. A setting "
            "or a limit is varied in training, by `sweep`."
        )
    return name.replace("-", "_"), [*map(literal, pieces)]
