import re
import runpy
import shutil

import nbformat
import pytest
from helpers import ROOT
from nbclient import NotebookClient

import maddpg_tf
from maddpg_tf.maddpg.loop import LEARNERS

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_has_todays_tables_and_no_dead_link(page):
    text = page.read_text(encoding="utf-8")
    assert runpy.run_path(str(ROOT / "docs" / "tables.py"))["filled"](text) == text
    assert not re.search(r"^\|.*[^|\n]$", text, re.MULTILINE), "a table's row is broken"
    for link, anchor in re.findall(r'(?:\]\(|src=")([\w./-]*)(?:#([\w-]+))?[)"]', text):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), f"{link}#{anchor}"


def test_the_readme_counts_the_claims_as_the_report_does():
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    report = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    said = re.search(r"(\d+) claims, (\d+) hold, (\d+) fails? and (\d+) are undecided", readme)
    found = re.search(r"Claims: (\d+). Verdicts: holds: (\d+), fails: (\d+), \w+: (\d+)", report)
    assert said.groups() == found.groups()


def test_the_code_that_the_architecture_names_exists():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    named = re.findall(r"`(\w+/[\w/]+\.py)`(?:: ((?:`[\w.]+`(?:, )?)+))?", text)
    assert len(named) > 30
    for path, names in named:
        is_outside = path.startswith(("tests/", "maddpg_tf/"))
        source = (ROOT / ("" if is_outside else "maddpg_tf") / path).read_text(encoding="utf-8")
        for name in re.findall(r"\w+", names):
            assert re.search(rf"(def|class) {name}\b|^{name}\b", source, re.M), (path, name)


@pytest.mark.slow
def test_the_manuals_variant_trains_on_tensors_of_the_shapes_that_it_states(monkeypatch):
    text = (ROOT / "docs" / "writing-a-variant.md").read_text(encoding="utf-8")
    names, seen, asked = {}, {}, []
    exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0], names)

    class Watched(names["Averaged"]):
        def update(self, batch, uniform, left):
            seen.update(batch=batch, uniform=uniform, left=left)
            return super().update(batch, uniform, left)

        def next_value(self, batch, next_actions):
            asked.append(next_actions)
            return super().next_value(batch, next_actions)

    monkeypatch.setitem(LEARNERS, "maddpg", Watched)
    run = maddpg_tf.train("simple_tag", num_episodes=8, warmup_steps=100, updates_per_round=1)
    assert run.log("learning")["td_error_agent_0"][-1] > 0
    assert len(asked) == 2 * Watched.samples  # for the target, and for the logged error
    stated = re.findall(r"^\| `([\w.]+)` \|[^|]+\| `(\[[\d, ]*\])` \|", text, re.MULTILINE)
    assert len(stated) == 9
    assert [(name, str(list(eval(name, seen).shape))) for name, _ in stated] == stated


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.name)
def test_a_notebook_runs_at_a_small_size(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    for folder in ("docs", "examples", "results"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "notebooks").mkdir()
    notebook = nbformat.read(path, 4)
    [size] = [cell for cell in notebook.cells if re.match("(EPISODES|STEPS) =", cell.source)]
    size.source = "EPISODES = STEPS = 300"
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path / "notebooks"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
