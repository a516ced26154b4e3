"""A new run's first networks, from another run. Whatever cannot be taken over is said."""

import dataclasses

from maddpg_tf.agents.trained import Trained, warn_of_new_bounds
from maddpg_tf.core.keys import Key
from maddpg_tf.core.protocols import Loop
from maddpg_tf.core.records import Arrays, Config
from maddpg_tf.errors import UserError


def inherited(fresh: Config, before: Trained) -> Config:
    """Networks that are taken over go on seeing their inputs as they learned to."""
    settings, old = fresh.settings, before.config
    had_masks, has_masks = (any(a.mask is not None for a in each.agents) for each in (old, fresh))
    if old.normalisers and has_masks and not had_masks:
        raise UserError(
            f"The networks of {before.name} learned to see masks as ordinary numbers. Leave out "
            "--action-masks, or start a new run."
        )
    for was, now in zip(old.agents, fresh.agents, strict=True):
        warn_of_new_bounds(was, now)
    state = old.state if settings.uses_state == old.settings.uses_state else fresh.state
    return old._replace(settings=settings, agents=fresh.agents, state=state)


def with_normalisers_of_thawed(config: Config, before: Trained) -> Config:
    """An agent that was frozen goes on seeing its observations as its actor learned to."""
    if not config.normalisers:
        return config
    normalisers = list(config.normalisers)
    for agent in dataclasses.replace(before, config=config).saved.sub_policies:
        if (origin := _origin(before, agent, config)) and origin.config.normalisers:
            normalisers[agent] = origin.config.normalisers[agent]
    return config._replace(normalisers=normalisers)


def take_networks(loop: Loop, before: Trained) -> list[str]:
    """Returns notes for the user."""
    config, arrays = loop.config, loop.weights()
    as_ours = dataclasses.replace(before, config=config).saved
    had, has = before.saved.sub_policies, as_ours.sub_policies
    notes = [
        f"A new run from the networks of {before.name}. They play from the first step. Counts, "
        "optimisers and any replay start afresh."
    ]
    for agent in (agent for agent in has if agent in had):
        as_ours.actor(agent, False, 0, False)  # these refuse other shapes
        if had.keys() == has.keys():
            as_ours.critic(agent, False)
    keys = {name: key for name in before.arrays if (key := Key.of(name))}
    taken = {name: before.arrays[name] for name, key in keys.items() if key.use != "optimiser"}
    if had.keys() != has.keys():
        taken = {name: array for name, array in taken.items() if keys[name].network == "actor"}
        notes.append("Other agents learn than before, so the critics start untrained.")
    members = dict(had)
    for agent in (agent for agent in has if agent not in had):
        origin, name = _origin(before, agent, config), config.agents[agent].name
        if origin and (actors := _actors_that_fit(origin, agent, arrays)):
            taken, members[agent] = taken | actors, origin.saved.sub_policies[agent]
            notes.append(f"{name} starts from the actor that it had while it was frozen.")
        else:
            notes.append(f"{name} starts untrained: that run has no actor for it that fits.")
    loop.load_weights(arrays | taken)
    if changed := [config.agents[i].name for i in has if members.get(i, has[i]) != has[i]]:
        what = "The added ones start untrained, and any past the new number are dropped"
        notes.append(f"The number of sub-policies changes for {', '.join(changed)}. {what}.")
    shared, shares = (getattr(x.settings, "share_parameters", 0) for x in (before.config, config))
    if shares and not shared:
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
        for name in ("movement", "standardize_observations")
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
