"""The examples of the README, the Chinese quick start and the architecture page work."""

import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest
from kernel_harness import check

from keyfold.expr import nodes, numbers
from keyfold.expr.fold import Fold, Grouping, Merge, Slot
from keyfold.expr.framing import LINES
from keyfold.kernel import exact, lowering
from keyfold.tables import aggregates

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(f"(?s)```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "example", blocks("README.md", "console") + blocks("docs/zh.md", "console")
)
def test_commands_print_what_is_shown(example, run, monkeypatch):
    line, _, shown = example.removeprefix("$ keyfold ").partition("\n")
    monkeypatch.chdir(ROOT)
    assert run(f"{line} --format table").out == shown


@pytest.mark.parametrize("line", re.findall(r"keyfold ((?:run|top) examples/.*)", README))
def test_the_other_commands_of_the_readme_give_results(line):
    command = [sys.executable, "-m", "keyfold", *shlex.split(line)]
    assert len(subprocess.check_output(command, cwd=ROOT).splitlines()) >= 4


def test_ci_runs_the_test_command_of_the_readme():
    assert blocks("README.md", "sh")[1] in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_adding_an_aggregate(run, monkeypatch):
    monkeypatch.setattr(aggregates, "AGGREGATES", dict(aggregates.AGGREGATES))
    exec(blocks("docs/architecture.md", "python")[0], dict(vars(aggregates)))
    assert run("stats --agg range", "a,1.5\na,-2\nb,7\n").rows == ["a|3.5", "b|0"]


def test_adding_an_operation():
    names = {**vars(nodes), **vars(numbers), **vars(exact), **vars(lowering), "replace": replace}
    exec("\n".join(blocks("docs/architecture.md", "python")[1:]), names)
    value = names["magnitude"](numbers.number(nodes.RECORD, numbers.NumberSpelling()))
    fold = Fold(LINES, (), (Grouping((), (Slot(Merge.SUM, value),)),))
    assert check(fold, [b"-1.5\n2\nNA\n"], Random(0), "host").native_share == 1
