"""A search for a rule's keyword values, so that a baseline is tuned as fairly as the agents are.

A trial plays the episodes on which a run with the same settings and seed is evaluated. Nothing
trains.
"""

import contextlib
import inspect
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import Any

from maddpg_tf import api
from maddpg_tf.config.names import Rule, name_of_rule, with_keywords
from maddpg_tf.core.ranking import Merit
from maddpg_tf.errors import UserError
from maddpg_tf.evaluation.progress import counting
from maddpg_tf.figures.labels import RULE
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.studies.tuning.confirmation import conclusion
from maddpg_tf.studies.tuning.plan import ranking_of, untrained
from maddpg_tf.studies.tuning.space import Values, described, range_or_list
from maddpg_tf.studies.tuning.trials import Record, Tuning, next_trial, ranked, scored


class RuleSearch:
    """As a `Search`. The first trial is the rule as it was given."""

    result: Tuning

    def __init__(
        self,
        rule: Rule,
        given: dict[str, Any],
        vary: Mapping[str, Any],
        count: int,
        seeds: Sequence[int],
        root: Path | None,
    ) -> None:
        from maddpg_tf.evaluation.rules import load_rule

        self.rule, self.count, self.seeds = rule, count, seeds
        self.given = {"eval_every": 1} | given  # without which a validation set is refused
        named = {RULE + name.removeprefix(RULE): values for name, values in vary.items()}
        self.space = {name: range_or_list(name, values) for name, values in named.items()}
        if not self.space:
            raise UserError("Say which of the rule's keywords to search, as in --vary gain=0.5..8.")
        self.parameters = inspect.signature(load_rule(rule)).parameters
        load_rule(self._with({name: values[0] for name, values in self.space.items()}))
        self.root = root or RunFolder.new("tune").path

    def run(self) -> Generator[str, None, None]:
        """Yields lines of progress."""
        from maddpg_tf.training.evaluating import Evaluations

        fixed, source, builders = api.as_saved(self.given)
        with untrained(fixed, source, builders) as (loop, trained), contextlib.ExitStack() as held:
            ranking = ranking_of(trained)
            evaluations = Evaluations(loop, source, lambda: trained)
            held.callback(evaluations.close)
            evaluations.check()
            held.enter_context(RunFolder(self.root).lock())
            record = Record(self.root, {"rule": name_of_rule(self.rule)}, ranking)
            yield (
                f"{self.count} trials of {evaluations.episodes:,} episodes. They seek {ranking}.\n"
                f"Searching {described(self.space)}"
            )

            def merit(values: Values, seed: int) -> Merit:
                return ranking.merit(evaluations.of_rule(self._with(values), seed))

            defaults = {k: x.default for k, x in self.parameters.items()}
            first = {name: defaults.get(name.removeprefix(RULE)) for name in self.space}
            while trial := next_trial(record.trials, self.count, self.space, first):
                try:
                    trial.merits = {0: merit(trial.changes, self.given["seed"])}
                    trial.state, outcome = "finished", scored(trial, ranking)
                except (UserError, ArithmeticError) as error:  # as at the end of a range
                    if not trial.number:
                        raise
                    trial.state, outcome = "failed", f"failed: {error}"
                tried = name_of_rule(self._with(trial.changes))
                yield f"[{trial.number + 1}/{self.count}] {outcome}  ({tried})"
            table, best = record.write_table(), ranked(record.trials)[0]
            is_better, lines = False, ["No trial beat the rule as it was given."]
            if best.number:
                with counting("The confirmation", 2 * len(self.seeds) * evaluations.episodes):
                    merits = [[merit(x, seed) for seed in self.seeds] for x in ({}, best.changes)]
                is_better, lines = conclusion(ranking, *merits)
        values = {name.removeprefix(RULE): value for name, value in best.changes.items()}
        report = "\n".join([*lines, f"All trials: {table}"])
        self.result = Tuning(
            self.root, values, {}, record.rows(), is_better, report, self._with(values)
        )

    def _with(self, values: Values) -> Rule:
        return with_keywords(self.rule, {k.removeprefix(RULE): x for k, x in values.items()})
