"""Which of a run's settings had any effect. Each field in config/ declares when it `applies`."""

from typing import Any

from maddpg_tf.config.factorised import OF_BOTH, OF_QMIX
from maddpg_tf.config.resolving import FIELDS
from maddpg_tf.core.records import Config

OPTION = "option."  # begins the name of an option of the scenario or environment


class Facts:
    """What `applies` is given: the run's settings, and these facts of its task."""

    def __init__(self, config: Config) -> None:
        agents, self._settings = config.agents, config.settings
        self.agents = len(agents)
        self.kinds = {part.kind for agent in agents for part in agent.parts}  # of action
        self.has_adversaries = bool(self.num_adversaries) or any(x.adversary for x in agents)
        self.has_masks = any(agent.mask is not None for agent in agents)
        self.has_shrunk_images = any(not y.is_as_given for x in agents for y in x.images)
        self.has_state = config.state is not None
        self.is_standardised = config.normalisers is not None
        self.own_networks = set(config.architectures or ())  # "actor" and "critic"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._settings, name)


def in_effect(config: Config) -> dict[str, Any]:
    """The settings that the run reads, each with the value that it took if it was left unset."""
    run, found = Facts(config), {}
    idle = {"facmac": OF_BOTH, "qmix": OF_QMIX}.get(run.algorithm, {})
    for name, value in vars(config.settings).items():
        applies, unset = (FIELDS[name].metadata[key] for key in ("applies", "unset"))
        if (applies is None or applies(run)) and name not in idle:
            found[name] = unset(run) if value is None and unset else value
    return found


def applied(config: Config) -> dict[str, Any]:
    """Those, but for the mechanisms that were left off. Each option of the task is one."""
    found = {OPTION + name: value for name, value in config.settings.options.items()}
    for name, value in in_effect(config).items():
        is_off = FIELDS[name].metadata["neutral"] and value == FIELDS[name].default
        if not (is_off or value in (None, {}) or name == "options"):
            found[name] = value
    return found
