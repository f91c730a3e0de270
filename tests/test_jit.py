import os
import subprocess
import sys
from textwrap import dedent

import numba
import pytest

from elogit import scale
from elogit.jit import expected_score, jit


def test_a_difference_of_400_points_expects_ten_in_eleven():
    assert scale.expected_score(400.0) == pytest.approx(10 / 11, abs=1e-15)
    assert expected_score(-400.0) == pytest.approx(1 / 11, abs=1e-15)
    assert scale.expected_score(-1e9) == pytest.approx(0)


@pytest.mark.slow
def test_the_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    header = "from elogit.jit import jit\n"
    (tmp_path / "outer.py").write_text(
        header
        + dedent("""
            from inner import inner
            @jit
            def outer():
                return inner()
            print(outer(), sum(outer.compiled.stats.cache_hits.values()))
        """)
    )

    def run_script(value):
        (tmp_path / "inner.py").write_text(f"{header}@jit\ndef inner():\n    return {value}\n")
        command = [sys.executable, "-B", tmp_path / "outer.py"]
        return subprocess.check_output(command, text=True, env=os.environ).split()

    assert [run_script(1), run_script(1), run_script(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def deny_access(_):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", deny_access)

    @jit
    def double_value(x):
        return 2 * x

    assert double_value(21) == 42
    assert double_value.compiled.stats.cache_path is None


def flip_bytes(data):
    middle = len(data) // 2
    return data[:middle] + bytes(255 - byte for byte in data[middle:][:64]) + data[middle + 64 :]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("corrupt", [lambda _: b"", lambda data: data[:-20], flip_bytes])
def test_a_corrupt_cache_entry_is_recompiled(tmp_path, monkeypatch, suffix, corrupt):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def count_cache_hits():
        fresh = jit(scale.expected_score)
        assert fresh(0.0) == 0.5
        return sum(fresh.compiled.stats.cache_hits.values())

    assert [count_cache_hits(), count_cache_hits()] == [0, 1]
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(corrupt(file.read_bytes()))
    assert [count_cache_hits(), count_cache_hits()] == [0, 1]


@pytest.mark.slow
def test_a_command_logs_compilation_only_on_its_first_run(tmp_path):
    command = [sys.executable, "-m", "elogit", "rate", "-", "--method", "elo"]
    options = {
        "input": "a,b,score\nA,B,1\n",
        "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
    }
    runs = [
        subprocess.run(command, capture_output=True, text=True, check=True, **options) for _ in "12"
    ]
    assert [run.stderr.count("Compiling") for run in runs] == [1, 0]


@pytest.mark.slow
def test_dynamic_regression_is_precompiled_once_and_then_loaded_from_the_cache(tmp_path):
    script = """
        import os, sys, elogit
        from elogit.models.filters.dynamic_regression import calibration, kalman_filter
        from elogit.models.filters.dynamic_regression import precompile, schedule
        os.cpu_count = lambda: 2
        for _ in range(2):
            precompile.start_precompilation()
            elogit.dynamic_regression(sys.argv[1])
        kernels = [kalman_filter.filter_kernel, schedule._schedule_kernel]
        kernels.append(calibration._forecast_kernel)
        misses = sum(len(kernel.compiled.stats.cache_misses) for kernel in kernels)
        print(len(precompile._processes), misses)
    """
    (games := tmp_path / "games.csv").write_text("date,home,away,score\n2020-01-01,A,B,2-1\n")
    command = [sys.executable, "-c", dedent(script), games]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output(command, text=True, env=environment).split() == ["1", "0"]
