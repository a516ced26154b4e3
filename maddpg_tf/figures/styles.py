"""A method's colour, dashes and marker follow from its name, so that all figures agree on them."""

import itertools
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from matplotlib.colors import is_color_like

from maddpg_tf.config.settings import RANDOM
from maddpg_tf.errors import UserError, check_known, warn
from maddpg_tf.figures.labels import in_full

# For readers with colour blindness: six of Okabe and Ito's, and five of Paul Tol's.
COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9",
    "#332288", "#999933", "#882255", "#117733", "#AA4499",
)  # fmt: skip
OF_RULES = ("#000000", "#8C510A", "#B2182B")  # no trained method has these
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2, 2)))
MARKERS = "os^DvPX<>"
# These have the first colours. Any other name gets one by its hash, but never one of the first two.
ALGORITHMS = ("MADDPG", "MAPPO", "MATD3", "IPPO", "MASAC", "M3DDPG", "FACMAC", "QMIX")

Style = dict[str, Any]
Method = tuple[str, Mapping[str, Any]]  # its name, and the settings that tell its lines apart


def line_style(k: int) -> Style:
    """Lines differ in their dashes and markers too, so that they need no colour."""
    colour, dashes, marker = (each[k % len(each)] for each in (COLOURS, DASHES, MARKERS))
    return {"color": colour, "linestyle": dashes, "marker": marker}


class Styles:
    """Those of one figure's lines. `colours` are the user's, by the name of a method or a line.

    The methods that are `baselines` may share a colour, as their dashes tell them apart.
    """

    def __init__(
        self,
        lines: Iterable[Method],
        colours: Mapping[str, str] | None,
        baselines: Collection[str] = (),
    ) -> None:
        methods, colours = {in_full(*line): line[0] for line in lines}, colours or {}
        check_known("name to colour", colours, dict.fromkeys([*methods.values(), *methods]))
        for colour in colours.values():
            if not is_color_like(colour):
                raise UserError(f"{colour!r} is not a colour. Write one as red, or as #0072B2.")
        count = Counter(methods.values())  # a method's only line goes by the method's name alone
        keys = {name: name if count[method] > 1 else method for name, method in methods.items()}
        chosen = {name: colours.get(name, colours.get(methods[name])) for name in methods}

        def precedence(name: str) -> tuple:
            return bool(chosen[name]), keys[name] not in ALGORITHMS, count[methods[name]], name

        taken: dict[int, str] = {}
        self._styles: dict[str, Style] = {
            RANDOM: {"color": "0.55", "linestyle": DASHES[2], "marker": "x"}
        }
        rules = [name for name, method in methods.items() if method in baselines and name != RANDOM]
        for k, name in enumerate(sorted(rules)):
            colour = OF_RULES[_hash(methods[name]) % len(OF_RULES)]
            self._styles[name] = line_style(k + 3) | {"color": colour}  # the first two are dashed
        for name in sorted(methods.keys() - self._styles.keys(), key=precedence):
            own = _place(keys[name])
            others = itertools.chain(range(own, len(COLOURS)), itertools.count())
            taken[k := next(k for k in others if k not in taken)] = name
            self._styles[name] = line_style(k)
            if k != own and not chosen[name] and count[methods[name]] == 1:
                warn(
                    f"{name} has another colour here than in figures without {taken[own]}. To "
                    f"keep one, give --colour {methods[name]}=COLOUR for all figures."
                )
        for name in filter(chosen.get, methods):
            self._styles[name]["color"] = chosen[name]

    def __call__(self, method: str, settings: Mapping[str, Any], **changes: Any) -> Style:
        return self._styles[in_full(method, settings)] | changes


def _place(name: str) -> int:
    if name in ALGORITHMS:
        return ALGORITHMS.index(name)
    return 2 + _hash(name) % (len(COLOURS) - 2)


def _hash(name: str) -> int:
    """Python's own differs between processes."""
    return zlib.crc32(name.encode(errors="replace"))
