"""A program that was written against a release keeps working."""

import json

import pytest
from helpers import DATA
from surface import surface

import maddpg_tf


@pytest.mark.parametrize("path", sorted((DATA / "surface").iterdir()), ids=lambda path: path.stem)
def test_every_released_name_argument_flag_and_setting_is_still_there(path):
    today = surface()
    runs = [maddpg_tf.load(DATA / "runs" / name) for name in ("format2-maddpg", "format2-a3c")]
    for name, released in json.loads(path.read_text()).items():
        if name.startswith("settings."):
            assert all(hasattr(run.settings, name.removeprefix("settings.")) for run in runs), name
            continue
        by_position = [each for each in released if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert today[name][: len(by_position)] == by_position, name
        assert all(each in today[name] for each in released), name


def test_the_public_names_are_these():
    assert maddpg_tf.__all__ == "Run UserError compare load parallel_env plot train".split()
