"""The manual names every option, and its examples give what it shows."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import keyfold
from keyfold.tables.aggregates import AGGREGATES
from keyfold.tables.options import Options
from keyfold.tables.reading.selectors import DATE_PARTS

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"(?s)```console\n\$ keyfold (.*?)\n(.*?)```", MANUAL)


@pytest.mark.parametrize("name", ["stats", "top", "count", "words"])
def test_every_option_is_documented_and_is_a_keyword(run, name):
    command = getattr(import_module(f"keyfold.cli.{name}"), name)
    keywords = {*inspect.signature(getattr(keyfold, name)).parameters, *Options.__annotations__}
    assert {parameter.name for parameter in command.params} == keywords - {"options"}
    help_text = run(f"{name} --help").out
    assert f"keyfold {name} " in help_text.partition("Examples:")[2]
    for option in (parameter for parameter in command.params if parameter.name != "files"):
        for spelling in [*option.opts, *option.secondary_opts]:
            assert re.search(f"`{spelling}[` ]", MANUAL), spelling
            assert option.help and spelling in help_text


def test_every_aggregate_and_date_part_is_documented():
    assert all(f"`{name}`" in MANUAL for name in AGGREGATES)
    assert all(f":{part}`" in MANUAL for part in DATE_PARTS)


@pytest.mark.parametrize(("line", "shown"), EXAMPLES, ids=[line for line, _ in EXAMPLES])
def test_shell_examples(run, monkeypatch, line, shown):
    monkeypatch.chdir(ROOT)
    assert run(f"{line} --format table").out == shown


def test_python_examples(monkeypatch):
    monkeypatch.chdir(ROOT)
    outcome = doctest.testfile(
        "docs/python.md", False, optionflags=doctest.ELLIPSIS, encoding="utf-8"
    )
    assert outcome.attempted and not outcome.failed
