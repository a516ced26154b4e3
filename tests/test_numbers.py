import pytest

from maddpg_tf.core.numbers import significant


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (-431.444, "-431.44"),
        (12345.678, "12,345.68"),
        (2.5, "2.500"),
        (0.00025, "0.0002500"),
        (-1.5e-10, "-1.500e-10"),
        (3e20, "3.000e+20"),
        (-0.0, "0"),
        (float("nan"), "nan"),
    ],
)
def test_a_value_of_any_size_shows_its_digits(value, text):
    assert significant(value) == text
