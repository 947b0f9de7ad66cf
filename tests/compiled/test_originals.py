"""Files that change after a compiled stage has skipped storing their rows."""

from unittest import mock

import pytest

from keyfold.engines.local.compiled import originals

TEXT = "".join(f"{n}\n" for n in range(300))
CHANGES = {
    "written": "path.write_text('7')",
    "forged": (
        "was = path.stat(); path.write_text(path.read_text().replace('1', '2'));"
        " os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))"
    ),
    "replaced": "path.unlink(); path.write_text('7')",
    "moved": "path.rename(f'{path}.old')",
    "made private": "path.chmod(0o600)",
}
# What is stored, and what is asked of it after the change.
USES = {
    "lines": ("kept = lines.cache(); kept.count()", "kept.take(1), kept.collect()"),
    "rows": ("kept = lines.map(int).cache(); kept.sum()", "kept.sum(), kept.collect()"),
    "sifted lines": ("lines.cache().filter(lambda l: l == '5').collect()", "lines.collect()"),
    "sifted rows": (
        "kept = lines.filter(lambda l: l[-1] == '1').cache(); kept.take(1); kept.count()",
        "kept.collect()",
    ),
    "groups": (
        "kept = lines.keyBy(len).groupByKey().cache(); kept.mapValues(len).collect()",
        "kept.mapValues(list).collect()",
    ),
}


def program(use, change):
    return f"import os\n{USES[use][0]}\n{CHANGES[change]}\nresult = {USES[use][1]}"


@pytest.mark.parametrize("change", ["written", "forged"])
@pytest.mark.parametrize("use", USES)
def test_a_cache_outlasts_any_change(same, use, change):
    run = same(program(use, change), TEXT)
    assert "compiled: " in run.explanation
    assert "Error" not in run.outcome


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("use", ["rows", "groups"])
def test_a_file_that_is_too_large_to_copy_is_never_read_changed(run, monkeypatch, use, change):
    monkeypatch.setattr(originals, "_MOST_COPIED", 0)
    outcome = run(program(use, change), TEXT).outcome
    if change in ("written", "forged"):
        assert "has changed" in outcome
    else:
        assert outcome == run(program(use, change), TEXT, compiling=False).outcome


def test_copies_are_in_the_folder_of_the_context(run, monkeypatch):
    spy = mock.Mock(wraps=originals.tempfile)
    monkeypatch.setattr(originals, "tempfile", spy)
    scratch = run(program("rows", "written") + "\nresult = sc._engine._scratch", TEXT).outcome
    assert [repr(call.kwargs["dir"]) for call in spy.method_calls] == [scratch, scratch]


def test_what_is_not_cached_reads_the_new_file(same):
    source = """
        kept = lines.map(int).cache()
        kept.sum()
        path.write_text(path.read_text().replace('1', '2'))
        result = kept.sum(), lines.map(int).sum()
    """
    assert same(source, TEXT).is_compiled


def test_a_cache_that_python_began_to_fill_is_not_passed_over(same):
    source = """
        lines.cache().take(1)
        path.write_text(path.read_text().replace('1', '2'))
        result = lines.map(int).sum()
    """
    assert "have changed" in same(source, TEXT).explanation


def test_groups_that_python_has_stored_need_no_file(same):
    source = """
        groups = lines.keyBy(len).groupByKey()
        groups.collect(), groups.mapValues(len).collect()
        path.write_text('7')
        result = groups.mapValues(list).collect()
    """
    assert same(source, TEXT).is_compiled


def test_a_cached_input_may_be_deleted_and_saved_over(run):
    source = """
        kept = lines.filter(lambda line: int(line) % 2 == 0).cache()
        before = kept.count()
        path.unlink()
        kept.saveAsTextFile(str(path))
        result = before, sc.textFile(str(path)).collect() == [str(n) for n in range(0, 300, 2)]
    """
    outcome = run(source, TEXT)
    assert (outcome.outcome, outcome.is_compiled) == ("(150, True)", True)
