"""`quern bench` on a suite for each harness. The suites are in suites/."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("translator")
SUITES = Path(__file__).parent / "suites"
DEBIAN_CRATES = """[source.crates-io]
replace-with = "debian"
[source.debian]
directory = "/usr/share/cargo/registry"
[profile.bench]
debug = true
strip = false
[profile.bench.package."*"]
opt-level = 0
debug = false
"""


def costs(quern, path="quern.prof"):
    """By name: the cost of one iteration, and how many were measured."""
    return {row["name"]: (row["inclusive"]["Ir"], row["entries"])
            for row in quern.report(path)["regions"]}


class Suite:
    """Runs a suite as it is, or changed by settings such as PLANTED=1."""

    def __init__(self, folder):
        self.folder = folder
        self.variables = {}

    def __call__(self, quern, *words, status=0, **settings):
        command = self.command(settings)
        variables = {**os.environ, **self.variables, **{k: str(v) for k, v in settings.items()}}
        return quern("bench", "-o", quern.folder / "quern.prof", *words, "--", *command,
                     cwd=self.folder, env=variables, status=status)

    def build(self, settings, *words):
        program = self.folder / "-".join(["suite", *settings])
        if not program.exists():
            defines = [f"-D{name}={value}" for name, value in settings.items()]
            subprocess.run([*words, "-O2", "-g", "-pthread", *defines, "-o", program], check=True)
        return program


class Google(Suite):
    small, cause = "BM_Small", "planted()"
    faults = {"BM_Crashes": "the program died of signal 6", "BM_Skips": "it was skipped"}
    # Beside spin() and its call, an iteration has the loop's own few instructions.
    expected = {"BM_Spin/100": (206, 10), "BM_Spin/100000": (200006, 10),
                "BM_Spin/200/min_time:30.000": (406, 10), "BM_Spin/300/iterations:7": (606, 7),
                "BM_Spin/400/repeats:3": (806, 10), "BM_Spin/500/threads:2": (1006, 20),
                "BM_Small": (106, 10), "BM_Paused": (2011, 10), "BM_Batch": (201, 50),
                "BM_Worker": (range(4000, 9000), 10), "map<a|b> `c` @d": (range(10**4, 10**5), 10)}

    def command(self, settings):
        return [self.build(settings, "g++", SUITES / "google.cpp", "-lbenchmark")]


class Go(Suite):
    small, cause = "BenchmarkSmall", "suite.planted"
    faults = {"BenchmarkFaults/skips": "it was skipped", "BenchmarkFaults/fails": "it failed",
              "BenchmarkFaults/panics": "the program exited with status 2"}
    expected = {"BenchmarkSpin/rounds_100": (range(400, 530), 10),
                "BenchmarkSpin/rounds_100000": (range(400000, 500030), 10),
                "BenchmarkSmall": (range(400, 530), 10), "BenchmarkFaults": (range(1, 200), 10),
                "BenchmarkPaused": (range(4000, 5030), 10),
                "BenchmarkWorkers": (range(16000000, 20020000), 10),
                "BenchmarkParallel": (range(4000, 6500), 10),
                "BenchmarkMap": (range(10**4, 10**5), 10)}

    def command(self, _):
        if not (self.folder / "go.mod").exists():
            shutil.copytree(SUITES / "go", self.folder, dirs_exist_ok=True)
        return ["go", "test", "-bench", "."]


class Criterion(Suite):
    small, cause = "small (a+b)", "suite::planted"
    faults = {"panics": "the program exited with status 101"}
    expected = {"spin/100": (range(201, 215), 10), "spin/100000": (range(200001, 200015), 10),
                "small (a+b)": (range(301, 315), 10), "batch": (range(2001, 2020), 10),
                "each": (range(2001, 2020), 10), "clock": (range(4001, 4300), 10),
                "custom": (range(6001, 6020), 10), "map": (range(10**4, 10**5), 10)}

    def command(self, _):
        if not (self.folder / "Cargo.toml").exists():
            shutil.copytree(SUITES / "criterion", self.folder, copy_function=shutil.copy,
                            dirs_exist_ok=True)
            (self.folder / ".cargo").mkdir()
            (self.folder / ".cargo/config.toml").write_text(DEBIAN_CRATES)
            # Debian's crates suit its compiler. They take a minute to build, so they are kept.
            cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
            self.variables = {"PATH": "/usr/bin:/bin",
                              "CARGO_TARGET_DIR": cache / "quern-tools/criterion"}
            subprocess.run(["cargo", "bench", "--offline", "--no-run"], cwd=self.folder, check=True,
                           env={**os.environ, **self.variables})
        return ["cargo", "bench", "--offline"]


class Pytest(Suite):
    small, cause, prefix = "test_small", None, ""
    faults = {"test_skips": "it was skipped", "test_fails": "it failed",
              "test_crashes": "the program died of signal 6"}
    expected = {"test_spin[100]": (range(3000, 20000), 10),
                "test_spin[10000]": (range(10**6, 3 * 10**6), 10),
                "test_small": (range(3000, 20000), 10), "test_pedantic": (range(3000, 20000), 3),
                "test_map": (range(10**5, 10**6), 10)}
    python = "/usr/bin/python3"

    def command(self, _):
        shutil.copy2(SUITES / "pytest_suite.py", self.folder)
        (self.folder / ".git").mkdir(exist_ok=True)  # CodSpeed's names start here.
        return [self.python, "-m", "pytest", "pytest_suite.py"]


class CodSpeed(Pytest):
    small = "pytest_suite.py::test_small"
    faults = {f"pytest_suite.py::{name}": why for name, why in Pytest.faults.items()}
    expected = {f"pytest_suite.py::{name}": (cost, 1)
                for name, (cost, _) in Pytest.expected.items()}


def make_suite(kind, folder, root):
    suite = kind(folder)
    if kind is CodSpeed:
        done = subprocess.run([root / "scripts/conda-tool", "pytest-codspeed"], text=True,
                              capture_output=True)
        if done.returncode:
            pytest.skip("pytest-codspeed could not be installed")
        suite.python = Path(done.stdout.strip()) / "python"
    return suite


@pytest.fixture(scope="module", params=[Google, Go, Criterion, Pytest, CodSpeed])
def suite(request, tmp_path_factory, quern_in, root):
    """A suite, with the profile of a run as `base`."""
    suite = make_suite(request.param, tmp_path_factory.mktemp("suite"), root)
    quern = quern_in(tmp_path_factory.mktemp("base"))
    suite.table = suite(quern).stdout
    suite.base, suite.costs = quern.folder / "quern.prof", costs(quern)
    return suite


def test_each_case_costs_one_iteration_of_its_timed_part(suite):
    rows = [line.split(None, 2) for line in suite.table.splitlines()]
    assert rows == [["Iterations", "Ir/iteration", "Benchmark"]] + [
        [str(suite.costs[name][1]), f"{suite.costs[name][0]:,}", name] for name in suite.expected]
    for name, (cost, iterations) in suite.expected.items():
        assert suite.costs[name][0] in (cost if isinstance(cost, range) else [cost]), name
        assert suite.costs[name][1] == iterations, name


def test_a_small_regression_fails_and_comes_first_but_set_up_does_not_count(suite, quern):
    done = suite(quern, "--base", suite.base, "--max-increase", "1", "--json", status=1,
                 PLANTED=1, SET_UP=20000)
    first, *others = json.loads(done.stdout)["benchmarks"]
    assert (first["name"], first["outcome"]) == (suite.small, "exceeded")
    assert suite.cause in (None, first["cause"]["name"])
    assert {row["outcome"] for row in others} <= {"changed"}


def test_faults_are_named_and_the_others_kept(suite, quern):
    done = suite(quern, "--exclude", "*Hangs", status=2, FAULTS=1)
    for name, why in suite.faults.items():
        assert f"quern: {name} was not measured: {why}" in done.stderr
    assert done.stderr.count("was not measured") == len(suite.faults)
    kept = set(costs(quern)) - {"BenchmarkFaults/works"}
    assert kept == set(suite.expected) - {"BenchmarkFaults"}


def test_a_filter_chooses_cases_in_both_profiles(suite, quern):
    done = suite(quern, "--filter", "*pin?*10000*", "--filter", suite.small, "--base", suite.base,
                 "--max-increase", "1")
    assert done.stdout.startswith("Passed: ")
    assert sorted(costs(quern)) == sorted([list(suite.expected)[1], suite.small])


def test_a_case_costs_no_more_for_coming_first(suite, quern):
    suite(quern, "--filter", suite.small)
    assert costs(quern)[suite.small][0] == pytest.approx(suite.costs[suite.small][0], rel=1e-3)


def test_a_filter_that_matches_nothing_is_an_error(suite, quern):
    assert "no benchmark matches" in suite(quern, "--filter", "nothing", status=125).stderr
    assert not (quern.folder / "quern.prof").exists()


@pytest.mark.parametrize("version, mode", [(None, "exe"), ("1.26", "exe"), ("1.26", "pie")])
def test_gos_background_sweeper_takes_no_turn(quern, newer_tool, tmp_path, version, mode):
    (tmp_path / "go.mod").write_text("module m\n")
    (tmp_path / "a_test.go").write_text("""package m
        import ("runtime"; "testing")
        func BenchmarkCollect(b *testing.B) { for i := 0; i < b.N; i++ { runtime.GC() } }""")
    quern("bench", "--", newer_tool("go", version) if version else "go", "test",
          f"-buildmode={mode}", env={**os.environ, "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"})
    ran = {row["name"] for row in quern.report()["functions"] if row["self"]["Ir"]}
    assert ran & {"runtime.sweepone", "runtime.bgsweep"} == {"runtime.sweepone"}


def test_go_packages_that_share_a_name_and_the_newer_loop(quern, newer_tool, tmp_path):
    (tmp_path / "go.mod").write_text("module m\n\ngo 1.24\n")
    for package, size in ("one", 1000), ("two", 2000):
        (tmp_path / package).mkdir()
        (tmp_path / package / "a_test.go").write_text(f"""package {package}
            import "testing"
            //go:noinline
            func spin(n int) {{ for i := 0; i < n; i++ {{}} }}
            func BenchmarkLoop(b *testing.B) {{ spin(99999); for b.Loop() {{ spin({size}) }} }}
            func BenchmarkOther(b *testing.B) {{ b.Skip() }}""")
    quern("bench", "--filter", "*Loop", "--", newer_tool("go", "1.26"), "test", "./...",
          env={**os.environ, "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"})
    found = costs(quern)
    assert sorted(found) == ["one:BenchmarkLoop", "two:BenchmarkLoop"]
    (small, iterations), (large, _) = found["one:BenchmarkLoop"], found["two:BenchmarkLoop"]
    assert iterations == 10 and (large - small) % 1000 == 0 and 0 < 2 * small - large < 30
