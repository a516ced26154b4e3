"""A frame of the particle world as a picture. It needs no display."""

import string
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from maddpg_tf.particles.scenario import Scenario
from maddpg_tf.particles.world import Agent, Colour, Landmark

SIZE, SMOOTHING = 400, 2  # pixels; drawn this many times larger, then reduced
VIEW = 1.3  # the camera stays on ± this, and the arena is ± 1
ADVERSARY, GOOD, LANDMARK = (0.85, 0.3, 0.25), (0.2, 0.5, 0.85), (0.45, 0.45, 0.45)
GOAL, INK = (0, 150, 70), (40, 40, 40)


class Painter(NamedTuple):
    entities: Sequence[Landmark]  # agents first
    goal_names: Sequence[str] = ()

    @classmethod
    def of(cls, scenario: Scenario) -> "Painter":
        return cls(scenario.entities, scenario.goal_names or ["goal"] * scenario.num_goals)

    def frame(
        self, position: np.ndarray, message: np.ndarray, goals: np.ndarray, caption: str
    ) -> np.ndarray:
        """RGB [SIZE, SIZE, 3] of one world: [entities, 2], [agents, slots] and [goals]."""
        image = Image.new("RGB", (SIZE * SMOOTHING,) * 2, "white")
        pen = ImageDraw.Draw(image, "RGBA")
        pen.font = ImageFont.load_default(13 * SMOOTHING)
        pen.rectangle(_box(np.zeros(2), 1), outline=(205, 205, 205), width=SMOOTHING)
        count = sum(isinstance(entity, Agent) for entity in self.entities)
        for i in [*range(count, len(self.entities)), *range(count)]:
            _draw_entity(pen, self.entities[i], position[i, :2])
        named = [(name, k) for name, k in zip(self.goal_names, goals, strict=True) if name]
        for goal in {k for _, k in named}:
            names = [name for name, k in named if k == goal]
            centre, reach = position[count + goal], self.entities[count + goal].radius + 0.04
            pen.ellipse(_box(centre, reach), outline=GOAL, width=2 * SMOOTHING)
            label, (x, y) = ", ".join(names), _pixel(centre - [0, reach + 0.01])
            half = pen.textlength(label) / 2 + 2 * SMOOTHING
            pen.text((min(max(x, half), image.width - half), y), label, GOAL, anchor="mt")
        for i, agent in enumerate(self.entities[:count]):
            centre = np.clip(position[i, :2], 0.15 - VIEW, VIEW - 0.25)
            if np.abs(position[i]).max() < VIEW:
                pen.text(_pixel(position[i]), str(i), "white", anchor="mm")
            if isinstance(agent, Agent) and (said := message[i, : agent.message_slots]).any():
                _draw_message(pen, centre + [0, agent.radius + 0.03], said)
        pen.text((8 * SMOOTHING, 6 * SMOOTHING), caption, INK)
        return np.asarray(image.reduce(SMOOTHING))


def _draw_entity(pen: ImageDraw.ImageDraw, entity: Landmark, centre: np.ndarray) -> None:
    team = (ADVERSARY if entity.adversary else GOOD) if isinstance(entity, Agent) else LANDMARK
    fill = _rgb(entity.colour or team)
    if (farthest := np.abs(centre).max()) < VIEW:
        pen.ellipse(_box(centre, entity.radius), fill=(*fill, 225))
    else:  # an arrowhead at the edge points to it
        tip, along = centre * VIEW / farthest, centre / np.linalg.norm(centre)
        across = 0.05 * np.array([-along[1], along[0]])
        corners = (tip, tip - 0.12 * along + across, tip - 0.12 * along - across)
        pen.polygon([_pixel(corner) for corner in corners], fill=fill, outline=INK)


def _draw_message(pen: ImageDraw.ImageDraw, foot: np.ndarray, said: np.ndarray) -> None:
    """A bar per slot, and the letter of the largest."""
    width = min(0.04, 0.3 / len(said))
    left = foot[0] - width * len(said) / 2
    for k, share in enumerate(np.clip(said, 0, 1)):
        x = left + k * width
        corners = _pixel([x, foot[1] + 0.01 + 0.12 * share]), _pixel([x + 0.8 * width, foot[1]])
        pen.rectangle(corners, fill=INK)
    letter = string.ascii_uppercase[int(said.argmax()) % 26]
    pen.text(_pixel([left - 0.02, foot[1]]), letter, INK, anchor="rs")


def _pixel(point: Sequence[float] | np.ndarray) -> tuple[float, float]:
    scale = SIZE * SMOOTHING / (2 * VIEW)
    return float((point[0] + VIEW) * scale), float((VIEW - point[1]) * scale)


def _box(centre: np.ndarray, radius: float) -> tuple[tuple[float, float], tuple[float, float]]:
    return _pixel(centre + [-radius, radius]), _pixel(centre + [radius, -radius])


def _rgb(colour: Colour) -> tuple[int, ...]:
    return tuple(round(255 * min(max(channel, 0), 1)) for channel in colour)
