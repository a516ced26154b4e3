"""Numbers as they are printed. A task's rewards may be of any size."""

import math


def significant(value: float) -> str:
    """To four figures and two decimal places at least, as in -431.44, 0.002500 and 1.000e-10."""
    if not value or not math.isfinite(value):
        return f"{value + 0.0:g}"  # the sum turns -0 into 0
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.3e}"
    return f"{value:,.{max(2, 3 - math.floor(math.log10(abs(value))))}f}"
