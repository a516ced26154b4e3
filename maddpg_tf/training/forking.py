"""A new run's first networks, from another run. Whatever cannot be taken over is said."""

import dataclasses

from maddpg_tf.config.settings import Settings
from maddpg_tf.core.keys import Key
from maddpg_tf.core.protocols import Loop
from maddpg_tf.core.records import Arrays, Config
from maddpg_tf.data.observations import key_of, saved_normaliser
from maddpg_tf.errors import UserError, flag
from maddpg_tf.evaluation.trained import Trained, warn_of_new_bounds

# With another value of any of these, a critic's inputs or outputs mean something else.
CRITICS_FORM = (
    "reward_changes",
    "critic_attention",
    "critic_pooling",
    "critic_clock",
    "choice_values",
    "squash_values",
)


def inherited(fresh: Config, before: Trained) -> Config:
    """Networks that are taken over go on seeing their inputs as they learned to."""
    settings, old = fresh.settings, before.config
    had_masks, has_masks = (any(a.mask is not None for a in each.agents) for each in (old, fresh))
    if old.normalisers and has_masks and not had_masks:
        raise UserError(
            f"The networks of {before.name} learned to see masks as ordinary numbers. Leave out "
            "--action-masks, or start a new run."
        )
    if old.settings.memory != settings.memory:
        had, asked = (each.memory or "no memory" for each in (old.settings, settings))
        raise UserError(
            f"The networks of {before.name} have {had}, but this run asks for {asked}. Leave out "
            "the flags for memory, or start a new run."
        )
    if bool(vars(old.settings).get("base_policy")) != bool(vars(settings).get("base_policy")):
        raise UserError(
            f"The networks of {before.name} cannot start or stop correcting a rule. Train anew."
        )
    for was, now in zip(old.agents, fresh.agents, strict=True):
        warn_of_new_bounds(was, now)
    old = _as_a_run_inherits(before, settings)
    state = old.state if settings.uses_state == old.settings.uses_state else fresh.state
    return old._replace(settings=settings, agents=fresh.agents, state=state, seen=fresh.seen)


def _as_a_run_inherits(trained: Trained, settings: Settings) -> Config:
    """Where the new run has no running normaliser, the fixed ones take over its work."""
    config, arrays = trained.config, trained.arrays
    if _has_running_normaliser(settings) or not config.normalisers:
        return config
    return config._replace(
        normalisers=[
            saved_normaliser(arrays, key_of(i), own) for i, own in enumerate(config.normalisers)
        ],
        state=config.state and saved_normaliser(arrays, key_of(None), config.state),
    )


def _has_running_normaliser(settings: Settings) -> bool:
    return getattr(settings, "running_observations", False) and settings.standardize_observations


def forked(fresh: Config, before: Trained) -> Config:
    """An agent that was frozen also goes on seeing its observations as its actor learned to."""
    config = inherited(fresh, before)._replace(started_from=before.name, files=None)
    if not config.normalisers:
        return config
    normalisers = list(config.normalisers)
    for agent in dataclasses.replace(before, config=config).saved.sub_policies:
        origin = _origin(before, agent, config)
        if origin and (theirs := _as_a_run_inherits(origin, config.settings).normalisers):
            normalisers[agent] = theirs[agent]
    return config._replace(normalisers=normalisers)


def take_networks(loop: Loop, before: Trained) -> list[str]:
    """Returns notes for the user."""
    config, arrays = loop.config, loop.weights()
    was, now = vars(before.config.settings), vars(config.settings)
    noise = {  # which the old run may not have learned
        name: array
        for name, array in arrays.items()
        if (key := Key.of(name)) and key.group == "actor_log_deviation"
    }
    as_ours = dataclasses.replace(before, config=config, arrays=noise | before.arrays).saved
    had, has = before.saved.sub_policies, as_ours.sub_policies
    why = [f"{flag(name)} has changed" for name in CRITICS_FORM if was.get(name) != now.get(name)]
    why += ["Other agents learn than before"] * (had.keys() != has.keys())
    keys = {name: key for name in before.arrays if (key := Key.of(name))}
    why += ["That run holds only actors"] * all(key.network == "actor" for key in keys.values())
    notes = [
        f"A new run from the networks of {before.name}. They play from the first step. Counts, "
        "optimisers and any replay start afresh."
    ]
    for agent in (agent for agent in has if agent in had):
        as_ours.actor(agent, False, 0, False)  # these refuse other shapes
        if not why and f"agent_{agent}/critic/0" in arrays:
            as_ours.critic(agent, False)
    taken = {name: before.arrays[name] for name, key in keys.items() if key.use != "optimiser"}
    if why:
        actors = {name for name, key in keys.items() if key.network == "actor" and key.agent in had}
        taken = {name: array for name, array in taken.items() if name in actors}
        for agent in had:  # which gives targets to actors that were saved without them
            taken = _actors_that_fit(before, agent, arrays) | taken
        notes.append(f"{why[-1]}, so the critics start untrained.")
    if now.get("running_observations") and not was.get("running_observations"):
        notes.append("--running-observations is new to the networks, so their inputs will shift.")
    members = dict(had)
    for agent in (agent for agent in has if agent not in had):
        origin, name = _origin(before, agent, config), config.agents[agent].name
        if origin and (thawed := _actors_that_fit(origin, agent, arrays)):
            taken, members[agent] = taken | thawed, origin.saved.sub_policies[agent]
            notes.append(f"{name} starts from the actor that it had while it was frozen.")
        else:
            notes.append(f"{name} starts untrained: that run has no actor for it that fits.")
    loop.load_weights(arrays | taken)
    if changed := [config.agents[i].name for i in has if members.get(i, has[i]) != has[i]]:
        what = "The added ones start untrained, and any past the new number are dropped"
        notes.append(f"The number of sub-policies changes for {', '.join(changed)}. {what}.")
    if now.get("share_parameters") and not was.get("share_parameters"):
        notes.append(
            "Team-mates that now share parameters all start from the first one's networks. The "
            "others' networks are dropped."
        )
    return notes


def _origin(before: Trained, agent: int, config: Config) -> Trained | None:
    """The run in which a frozen agent learned, if its actor means the same there."""
    run = before
    while agent in run.saved.frozen and isinstance(run.opponent, Trained):
        run = run.opponent
    alike = run.config.agents[agent].mask == config.agents[agent].mask and all(
        getattr(run.config.settings, name, None) == getattr(config.settings, name, None)
        for name in ("movement", "standardize_observations", "base_policy", "memory")
    )
    return run if alike and run is not before and agent in run.saved.sub_policies else None


def _actors_that_fit(origin: Trained, agent: int, ours: Arrays) -> Arrays:
    """A frozen team's copy has no targets, so the actors serve as those too."""
    actors = {}
    for name in ours:
        if not ((key := Key.of(name)) and key.agent == agent and key.network == "actor"):
            continue
        found = origin.arrays.get(str(key._replace(group="actor")) if key.use == "target" else name)
        if found is not None and found.shape == ours[name].shape and key.use != "optimiser":
            actors[name] = found
        elif key.group == "actor" and not key.member:
            return {}
    return actors
