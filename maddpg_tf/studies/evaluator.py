"""Plays the runs of a comparison, and its baselines, on the same episodes."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from maddpg_tf import api
from maddpg_tf.agents.names import name_of_rule
from maddpg_tf.analysis.curves import OPTION, Curve
from maddpg_tf.analysis.groups import Group, split
from maddpg_tf.core.records import Arrays, columns
from maddpg_tf.studies.published import in_paper
from maddpg_tf.studies.tables import Result

FIXED = ("random", "frozen")
# With the options and any fixed team, these are all that a baseline's score depends on.
RULES_OF_THE_GAME = (
    "file", "max_episode_len", "reset_outside_arena", "num_adversaries", "opponent",
    "action_bounds", "action_size", "action_choices", "action_split", "action_masks", "ignore",
    "post_step",
)  # fmt: skip


@dataclasses.dataclass
class Evaluator:
    episodes: int
    greedy: bool | None
    checkpoint: str
    given: Mapping[Path, api.Run]  # these may hold what their folders cannot, such as a class
    actions: set[str] = dataclasses.field(default_factory=set)  # greedy or sampled, as played

    def rows(
        self, groups: Sequence[Group], baselines: Sequence[Any], fixed: dict, chosen: dict
    ) -> Iterator[Result]:
        """Options replace those of training: `fixed` in the whole table, `chosen` in these rows."""
        changed = fixed | chosen
        for same in split(groups, lambda group: (group.curves[0].task, _game(group, changed))):
            first = same[0].curves[0]
            options = dict(sorted((first.options | changed).items()))
            for group in same:
                values = self._means(group.curves, changed, None)
                published = {} if changed else in_paper(self.run(group.curves[0]).settings, values)
                varied = {
                    f"trained_with_{k.removeprefix(OPTION)}" if k in changed else k: value
                    for k, value in group.varied.items()
                }
                names = first.task, group.method, chosen | varied
                yield Result(*names, group.length, values, published, options)
            # An environment may draw its map from the run's seed, so a baseline meets each one.
            by_seed = {curve.seed: curve for group in same for curve in group.curves}
            game = _game(same[0], changed)
            varied = chosen | {k: value for k, value in same[0].varied.items() if k in game}
            for baseline in baselines:
                values = self._means(list(by_seed.values()), changed, baseline)
                values = {name: x if np.ptp(x) else x[:1] for name, x in values.items()}
                yield Result(first.task, name_of_rule(baseline), varied, None, values, {}, options)

    def run(self, curve: Curve, checkpoint: str | None = None) -> api.Run:
        assert curve.path
        run = self.given.get(curve.path.resolve()) or api.load(curve.path)
        return run._at(checkpoint or self.checkpoint)

    def _means(self, curves: Sequence[Curve], changed: dict[str, Any], baseline: Any) -> Arrays:
        options, rows = {name.removeprefix(OPTION): x for name, x in changed.items()}, []
        for run in map(self.run, curves):
            with run._play(self.episodes, baseline, greedy=self.greedy, options=options) as played:
                result = played.evaluate()
            self.actions.add(result["actions"])
            rows.append({name: result[name] for name in result["intervals"]})
        return {k: x[np.isfinite(x)] for k, x in columns(rows).items() if np.isfinite(x).any()}


def _game(group: Group, changed: dict[str, Any]) -> dict[str, Any]:
    method = group.curves[0].method
    game = {name: value for name, value in group.curves[0].options.items() if name not in changed}
    game |= {k: method[k] for k in ("good_policy", "adv_policy") if method.get(k) in FIXED}
    return game | {name: method.get(name) for name in RULES_OF_THE_GAME}
