"""What the driver does to modules after importing them changes no result."""

import sys

import pytest

TEXT = "".join(f"{n}\n" for n in range(300))
HELPER = """
class Scale:
    FACTOR = 1
    def times(self, line):
        return int(line) * self.FACTOR
    @staticmethod
    def plain(line):
        return int(line)
def one():
    return 1
def two():
    return 2
def by_call(line):
    return one()
def by_default(line, k=1):
    return k
by_lambda = lambda line: 3
STEP = 1
def stepped(values):
    return max(values) + STEP
def stepped_by_default(values, step=1):
    return max(values) + step
class Slotted:
    __slots__ = ("limit",)
"""


@pytest.fixture(autouse=True)
def _helper_module(tmp_path, monkeypatch):
    (tmp_path / "scaling.py").write_text(HELPER)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("scaling", None)


@pytest.mark.parametrize(
    ("function", "change", "total"),
    [
        ("scaling.Scale().times", "scaling.Scale.FACTOR = 5", 44850),
        ("scaling.Scale.plain", None, 44850),
        ("scaling.by_call", "scaling.one = scaling.two", 300),
        ("scaling.by_default", "scaling.by_default.__defaults__ = (2,)", 300),
        ("lambda line: scaling.by_lambda(line)", "scaling.by_lambda = scaling.Scale.plain", 900),
    ],
)
def test_a_module_is_as_workers_import_it(run, function, change, total):
    program = "import scaling\n{}\nresult = lines.map({}).sum()"
    untouched = run(program.format("", function), TEXT)
    assert (untouched.outcome, untouched.is_compiled) == (str(total), True)
    if change:
        assert run(program.format(change, function), TEXT).outcome == str(total)


@pytest.mark.parametrize(
    ("function", "change"),
    [("stepped", "STEP = 5"), ("stepped_by_default", "stepped_by_default.__defaults__ = (5,)")],
)
def test_a_function_of_groups_is_as_workers_import_it(run, function, change):
    source = f"""
        import scaling
        scaling.{change}
        groups = lines.map(lambda line: (0, int(line))).groupByKey()
        result = groups.mapValues(scaling.{function}).collect()
    """
    changed = run(source, TEXT)
    assert (changed.outcome, changed.is_compiled) == ("[(0, 300)]", True)


def test_an_empty_slot_is_not_none(run):
    source = """
        import scaling
        job = scaling.Slotted()
        result = lines.filter(lambda line: job.limit is None).count()
    """
    assert "AttributeError" in run(source, TEXT).outcome
