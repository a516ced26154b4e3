"""The experiments of Lowe et al. 2017 (arXiv 1706.02275v3), with the values that it reports."""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

from maddpg_tf.core.records import Row

EPISODES = 30_000  # the paper states a length only for Table 1
EVALUATED = 1000  # episodes, with sampled actions
LETTERS = {"M": "maddpg", "D": "ddpg"}
PAIRINGS = ("M v M", "M v D", "D v M", "D v D")


class Measure(NamedTuple):
    label: str
    weights: Row  # it is this sum of `evaluate`'s numbers
    logged: bool = False  # or of the last row of rewards.csv
    episode_length: int | None = None  # when it is evaluated, if not as in training


class Setting(NamedTuple):
    """What some seeds are trained with."""

    name: str  # begins the names of their folders
    settings: dict[str, Any]
    pace: float  # rough seconds per 1,000 episodes on one core, in the `openai` recipe


class Line(NamedTuple):
    """Of a table."""

    label: str
    trained: Setting
    published: tuple[float | None, ...]  # of each measure
    good: Setting | None = None  # in cross-play, whose good agents meet its adversaries


class Claim(NamedTuple):
    """That a measure is higher in one line than in another; or with a margin, that it is alike."""

    text: str
    measure: str
    higher: str
    lower: str
    margin: float | None = None


class Experiment(NamedTuple):
    title: str
    method: str
    measures: tuple[Measure, ...]
    lines: tuple[Line, ...]
    claims: tuple[Claim, ...]
    seeds: int = 3  # as many as the paper's
    drawn: bool = False  # as learning curves


def _listeners(name: str, pace: float, **settings: Any) -> Setting:
    task = {"scenario": "simple_speaker_listener", "num_episodes": 25_000}
    return Setting(f"speaker_listener-{name}", task | settings, pace)


def _trained(name: str, scenario: str, pace: float, **settings: Any) -> Setting:
    return Setting(name, {"scenario": scenario, "num_episodes": EPISODES} | settings, pace)


def _paired(
    base: Setting, prefix: str, published: Mapping[str, tuple], agents: str = "good"
) -> list[Line]:
    """The paper's agents against its adversary, trained together. `agents` is our side for them."""
    sides = ["good_policy", "adv_policy"][:: 1 if agents == "good" else -1]
    lines = []
    for pairing in PAIRINGS:
        kinds = [LETTERS[letter] for letter in pairing.split(" v ")]
        settings = base.settings | dict(zip(sides, kinds, strict=True))
        setting = Setting("-".join([base.name, *kinds]), settings, base.pace)
        lines.append(Line(prefix + pairing, setting, published[pairing]))
    return lines


def _with_gaps(*pairs: tuple[float, float]) -> dict[str, tuple]:
    return {name: (a, b, round(a - b, 1)) for name, (a, b) in zip(PAIRINGS, pairs, strict=True)}


def _successes(first: str, second: str, whose: tuple[str, str]) -> tuple[Measure, ...]:
    return (
        Measure(f"{whose[0]} %", {first: 100}),
        Measure(f"{whose[1]} %", {second: 100}),
        Measure("Gap", {first: 100, second: -100}),
    )


_MADDPG, _DDPG = _listeners("maddpg", 2.0), _listeners("ddpg", 2.0, good_policy="ddpg")
_Q, _ACTOR_CRITIC = (
    _listeners(name, 1.5, algorithm=name, workers=1) for name in ("one_step_q", "a3c")
)
_OTHERS = ("DDPG", "Independent one-step Q", "Independent actor-critic")
_BASELINES = (
    "The independent learners are one worker of `one_step_q` and of `a3c`, with discrete actions. "
    "They stand beside the paper's DQN, which had a replay, and its actor-critic. Its TRPO and "
    "REINFORCE are not run."
)


def _above_the_others(does: str, measure: str) -> tuple[Claim, ...]:
    return tuple(Claim(f"MADDPG {does}: {other}", measure, "MADDPG", other) for other in _OTHERS)


TABLE_1 = Experiment(
    "Table 1: cooperative communication",
    f"The target is reached if the listener touches it in the last frame. {_BASELINES}",
    (Measure("Target reached %", {"target_reached": 100}), Measure("Distance", {"distance": 1})),
    (
        Line("MADDPG", _MADDPG, (84.0, 0.133)),
        Line(_OTHERS[0], _DDPG, (32.0, 0.456)),
        Line(_OTHERS[1], _Q, (24.8, 0.754)),
        Line(_OTHERS[2], _ACTOR_CRITIC, (17.2, 2.071)),
    ),
    _above_the_others("reaches the target more often than", "Target reached %"),
    seeds=10,
)

_FINAL = (Measure("Final return", {"return_agent_0": 1}, logged=True),)
FIGURE_4 = Experiment(
    "Figure 4: learning cooperative communication",
    "Table 1's runs. A return is one agent's, over the last 1,000 episodes of training. The "
    "paper's are read off its plot.",
    _FINAL,
    tuple(
        line._replace(published=(value,))
        for line, value in zip(TABLE_1.lines, (-16, -28, -35.5, -30), strict=True)
    ),
    _above_the_others("ends above", "Final return"),
    seeds=10,
    drawn=True,
)


def _navigation(count: int, kind: str, pace: float, *published: float) -> Line:
    settings = {"num_units": 128, "good_policy": kind, "options": {"num_agents": count}}
    trained = _trained(f"spread{count}-{kind}", "simple_spread", pace, **settings)
    return Line(f"N = {count}, {kind.upper()}", trained, published)


TABLE_2 = Experiment(
    "Table 2: cooperative navigation",
    "128 units. The paper gives no formula for either number; ours are `evaluate`'s.",
    (Measure("Distance", {"distance": 1}), Measure("Collisions", {"collisions": 1})),
    (
        _navigation(3, "maddpg", 6.0, 1.767, 0.209),
        _navigation(3, "ddpg", 6.0, 1.858, 0.375),
        _navigation(6, "maddpg", 17.0, 3.345, 1.366),
        _navigation(6, "ddpg", 17.0, 3.350, 1.585),
    ),
    (
        Claim("N = 3: MADDPG comes closer", "Distance", "N = 3, DDPG", "N = 3, MADDPG"),
        Claim("N = 3: MADDPG collides less", "Collisions", "N = 3, DDPG", "N = 3, MADDPG"),
        Claim("N = 6: MADDPG collides less", "Collisions", "N = 6, DDPG", "N = 6, MADDPG"),
    ),
)


def _chase(name: str, speed: float, acceleration: float, *touches: float) -> list[Line]:
    options = {"num_obstacles": 3, "prey_speed": speed, "prey_acceleration": acceleration}
    base = _trained(name.lower(), "simple_tag", 8.0, num_units=128, options=options)
    published = {k: (v, None, None) for k, v in zip(PAIRINGS, touches, strict=True)}
    return _paired(base, f"{name}, ", published, agents="adversaries")


TABLE_3 = Experiment(
    "Table 3: predator-prey",
    "Predators v prey, trained together, with 128 units and three obstacles. The prey's top speed "
    "is 1.3 times the predators' in PP1. In PP2, its speed and acceleration are twice theirs. The "
    "last two columns test two guesses at what the paper counted.",
    (
        Measure("Touches", {"touches": 1}),
        Measure("A predator's return", {"return_adversary": 1}),
        Measure("Touches in 250 steps", {"touches": 1}, episode_length=250),
    ),
    (
        *_chase("PP1", 1.3, 4.0, 11.0, 16.1, 10.3, 9.4),
        *_chase("PP2", 2.0, 6.0, 0.202, 0.405, 0.298, 0.321),
    ),
    tuple(
        Claim(
            f"{game}: MADDPG catches DDPG more often than DDPG catches MADDPG",
            "Touches",
            f"{game}, M v D",
            f"{game}, D v M",
        )
        for game in ("PP1", "PP2")
    ),
)


def _deception(count: int, pace: float, *pairs: tuple[float, float]) -> list[Line]:
    base = _trained(f"deception{count}", "simple_adversary", pace, options={"num_good": count})
    return _paired(base, f"N = {count}, ", _with_gaps(*pairs))


def _stronger(prefix: str, who: str, success: str) -> tuple[Claim, Claim]:
    """MADDPG's side does better against DDPG than the reverse, and against one kind of rival."""
    m_v_m, m_v_d, d_v_m, _ = (prefix + pairing for pairing in PAIRINGS)
    subject = f"{prefix.replace(', ', ': ')}MADDPG {who}"
    return (
        Claim(f"{subject} outdo DDPG by more than the reverse", "Gap", m_v_d, d_v_m),
        Claim(f"{subject} succeed more often than DDPG's", success, m_v_m, d_v_m),
    )


TABLE_4 = Experiment(
    "Table 4: physical deception",
    "Agents v adversary, trained together. Success is to end within 0.4 of the goal.",
    _successes("good_success", "adversary_success", ("Agents", "Adversary")),
    (
        *_deception(2, 2.3, (94.4, 39.2), (92.2, 16.4), (68.9, 59.0), (74.7, 38.6)),
        *_deception(4, 4.5, (81.5, 28.3), (69.6, 19.8), (35.7, 32.1), (18.4, 35.8)),
    ),
    (*_stronger("N = 2, ", "agents", "Agents %"), *_stronger("N = 4, ", "agents", "Agents %")),
    seeds=10,
)

_SECRETS = _with_gaps((96.5, 52.1), (96.8, 44.4), (65.3, 64.3), (92.7, 67.6))
TABLE_5 = Experiment(
    "Table 5: covert communication",
    "Alice and Bob v Eve, trained together. Success is that the last message's largest slot is "
    "the secret.",
    _successes("bob_success", "eve_success", ("Bob", "Eve")),
    tuple(_paired(_trained("crypto", "simple_crypto", 2.0), "", _SECRETS)),
    _stronger("", "friends", "Bob %"),
    seeds=10,
)


def _ensembles(game: str, base: Setting, size: int, agents: str, *values: float) -> list[Line]:
    """The paper's adversary, then its agents. `agents` is our side for the latter."""
    kinds = {
        "S": base._replace(name=f"{base.name}-maddpg-maddpg"),
        "E": Setting(
            f"{base.name}-ensemble", base.settings | {"ensemble": size}, base.pace * (1 + size) / 2
        ),
    }
    lines = []
    for (first, second), value in zip(itertools.product("SE", "SE"), values, strict=True):
        adversaries, good = (first, second) if agents == "good" else (second, first)
        published = (value, None) if agents == "good" else (None, value)
        lines.append(
            Line(f"{game}, {first} v {second}", kinds[adversaries], published, kinds[good])
        )
    return lines


_PUSH = _trained("keep_away", "simple_push", 1.8)
_DECEPTION = _trained("deception2", "simple_adversary", 2.3, options={"num_good": 2})
_CHASE = _trained("chase", "simple_tag", 4.0, options={"num_predators": 4, "num_obstacles": 1})
_AT_GOAL = "Adversary's frames at the goal"
TABLE_6 = Experiment(
    "Table 6: policy ensembles",
    "Adversary v agents, with single policies (S) or ensembles (E) of 3, or of 2 in predator-prey, "
    "where the prey is the adversary. Both sides train together as S or as E. In every line, one "
    "seed's team then meets the next seed's, so that neither has seen the other.",
    (Measure(_AT_GOAL, {"adversary_frames_at_goal": 1}), Measure("Collisions", {"touches": 1})),
    (
        *_ensembles("Keep-away", _PUSH, 3, "good", 7.94, 7.74, 8.35, 8.11),
        *_ensembles("Deception", _DECEPTION, 3, "good", 4.25, 4.10, 5.55, 4.44),
        *_ensembles("Predator-prey", _CHASE, 2, "adversaries", 0.201, 0.211, 0.125, 0.17),
    ),
    tuple(
        Claim(f"{game}: ensembles beat single policies", measure, f"{game}, {a}", f"{game}, {b}")
        for game, measure, a, b in (
            ("Keep-away", _AT_GOAL, "E v S", "S v E"),
            ("Deception", _AT_GOAL, "E v S", "S v E"),
            ("Predator-prey", "Collisions", "S v E", "E v S"),
        )
    ),
)

_TRUE, _INFERRED = "True policies", "Inferred policies"
FIGURE_7 = Experiment(
    "Figure 7: inferring the others' policies",
    "As Figure 4. Two returns are alike if they differ by less than 6, which is half of the "
    "paper's gap between MADDPG and DDPG.",
    _FINAL,
    (
        Line(_TRUE, _MADDPG, (-14,)),
        Line(_INFERRED, _listeners("inferred", 2.8, infer_policies=True), (-14,)),
    ),
    (Claim(f"{_INFERRED} do as well as true ones", "Final return", _INFERRED, _TRUE, margin=6),),
    seeds=10,
    drawn=True,
)

EXPERIMENTS = {
    "table1": TABLE_1,
    "figure4": FIGURE_4,
    "table2": TABLE_2,
    "table3": TABLE_3,
    "table4": TABLE_4,
    "table5": TABLE_5,
    "table6": TABLE_6,
    "figure7": FIGURE_7,
}
