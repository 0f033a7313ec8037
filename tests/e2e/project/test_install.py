"""What cmake --install and CPack give, used from a place that it was moved to."""
import json
import os
import re
import shutil

import pytest

from harness import BUILD, LIBRARY, MPIS, PMCTAP, ROOT, gpu, mpirun, processes, read_rows, run, workload

COMMANDS = sorted(path.stem for path in (ROOT / "cli" / "commands").glob("*.c"))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    top = tmp_path_factory.mktemp("install")
    run(["cmake", "--install", BUILD, "--prefix", top / "first"], top)
    return (top / "first").rename(top / "moved here")


def test_a_moved_installation_profiles_a_program_and_a_job(prefix, tmp_path):
    run([*gpu(), prefix / "bin/pmctap", "run", "-c", "SQ_WAVES", "-o", "one", "--", workload("vcopy"),
         "--elements", 4096], tmp_path)
    run([*gpu(), prefix / "bin/pmctap-mpirun", "-c", "SQ_WAVES", "-o", "job", "--", *mpirun(MPIS[0], 2),
         workload(f"mpi_vcopy.{MPIS[0]}")], tmp_path)
    assert len(read_rows(tmp_path / "one/pmc_perf.csv")) == 3
    assert {row["MPI_Rank"] for row in read_rows(tmp_path / "job/pmc_perf.csv")} == {"0", "1"}
    assert "-i FILE" in run([prefix / "libexec/pmctap/rocprof", "-h"], tmp_path, status=1).stdout
    assert "--pmc" in run([prefix / "libexec/pmctap/rocprofv3", "-h"], tmp_path).stdout


def test_a_sites_presets_are_found_beside_the_command_and_the_library(prefix, tmp_path):
    (prefix / "share/pmctap/presets").mkdir(parents=True)
    (prefix / "share/pmctap/presets/ours.txt").write_text("count SQ_WAVES\n")
    plan = run([prefix / "bin/pmctap", "run", "--dry-run", "--arch", "gfx90a", "-c", "ours"], tmp_path)
    assert "SQ_WAVES" in plan.stdout
    (tmp_path / "link.so").symlink_to(prefix / "lib/libpmctap.so")
    run([*gpu(), workload("vcopy"), "--elements", 64], tmp_path, {"LD_PRELOAD": "./link.so", "PMCTAP_COUNTERS": "ours"})
    assert processes(tmp_path / "pmctap-out")[0].info["counted"] == ["SQ_WAVES"]


def test_nothing_of_the_tests_is_installed_and_no_file_names_the_build(prefix):
    files = [path for path in prefix.rglob("*") if not path.is_dir()]
    plugin = [path.name for path in (BUILD / "lib").glob("libpmctap-sdk.so")]
    assert sorted(path.name for path in files if path.parent.name in ("bin", "lib")) == [
        *plugin, "libpmctap.so", "pmctap", "pmctap-mpirun", "pmctap-rocprof", "pmctap-rocprofv3"]
    for path in files:
        if path.parent.name in ("bin", "lib"):
            assert "PATH" not in run(["readelf", "--dynamic", path], prefix).stdout
        elif not path.is_symlink():
            assert os.fsencode(ROOT) not in path.read_bytes(), path


@pytest.mark.parametrize("command", COMMANDS)
def test_each_manual_page_has_the_options_of_its_help(prefix, command):
    page = (prefix / f"share/man/man1/pmctap-{command}.1").read_text().replace("\\-", "-")
    listed = re.findall(r"^  (?:-\w, |    )(--[\w-]+)", run([PMCTAP, "help", command], prefix).stdout, re.MULTILINE)
    assert re.findall(r"^(?:\\fB-\w\\fR, )?\\fB(--[\w-]+)", page, re.MULTILINE) == listed
    assert f"pmctap\\-{command}" in (prefix / "share/man/man1/pmctap.1").read_text()


@pytest.mark.parametrize("line, offered", [
    ("pmctap me", "merge"),
    ("pmctap run --pa", "--passes --papi-lib"),
    ("pmctap run -c l2 --passes r", "rotate replay ranks"),
    ("pmctap run --passes = rep", "replay"),
    ("pmctap-mpirun --no", "--no-merge"),
    ("pmctap export out --format l", "long"),
    ("pmctap run -- ./app --pa", ""),
    ("pmctap run -o --", ""),
])
def test_completion(prefix, line, offered):
    script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _pmctap "$1" "${!#}"; '
              'echo "${COMPREPLY[*]}"')
    completion = prefix / "share/bash-completion/completions" / line.split()[0]
    assert run(["bash", "-c", script, "bash", completion, *line.split()], prefix).stdout.strip() == offered


def test_the_module_file_finds_its_prefix_through_a_link(prefix, tmp_path):
    if not shutil.which("tclsh"):
        pytest.skip("needs tclsh, the language of module files")
    [module] = (prefix / "share/modulefiles/pmctap").iterdir()
    (tmp_path / "site").symlink_to(module)
    script = ("proc module-whatis args {}; proc setenv args {}; proc prepend-path {name path} {puts $name=$path}\n"
              f"set ModulesCurrentModulefile {tmp_path}/site; source $ModulesCurrentModulefile")
    assert f"PATH={prefix}/bin" in run(["tclsh"], tmp_path, stdin=script).stdout.splitlines()
    assert run([PMCTAP, "--version"], tmp_path).stdout == f"pmctap {module.name}\n"


def test_another_project_finds_the_cmake_package(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user NONE)\nenable_testing()\n"
        "find_package(pmctap 0.1 REQUIRED)\nadd_test(NAME solver COMMAND true)\n"
        "pmctap_check_test(solver EXPECT rules.txt)\n")
    run(["cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"], tmp_path)
    assert f"{prefix}/bin/pmctap" in (tmp_path / "build/CTestTestfile.cmake").read_text()


def test_the_cmake_function_turns_a_test_into_a_counter_test(tmp_path):
    command = " ".join(f'"{word}"' for word in [*gpu(), workload("vcopy")])
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(user NONE)
        enable_testing()
        include("{ROOT}/cmake/PmctapCheck.cmake")
        add_test(NAME copy COMMAND {command} --elements 4096 --launches ${{LAUNCHES}})
        pmctap_check_test(copy COUNTERS TCC_WRITE BASELINE copy.json TOLERANCE TCC_WRITE=1)
        """)

    def ctest(launches, status):
        run(["cmake", "-B", "build 100%", f"-DLAUNCHES={launches}", f"-DPMCTAP_EXECUTABLE={PMCTAP}",
             f"-DPMCTAP_LIBRARY={LIBRARY}"], tmp_path)
        return run(["ctest", "-R", "counters", "--output-on-failure"], tmp_path / "build 100%", status=status).stdout

    assert "there is no baseline" in ctest(2, status=8)
    run(["cmake", "--build", "build 100%", "--target", "copy.update-baseline"], tmp_path)
    assert json.loads((tmp_path / "copy.json").read_text())["kernels"][0]["medians"]["TCC_WRITE"] == 4096 * 8 // 64
    ctest(2, status=0)
    assert "calls is 3, and was 2" in ctest(3, status=8)
