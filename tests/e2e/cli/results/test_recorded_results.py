"""merge and check on what the library really writes, and on what an earlier version of it wrote."""
import json

from generated_results import pmctap
from harness import LIBRARY, PMCTAP, ROOT, gpu, run, workload

VCOPY = [workload("vcopy"), "--elements", "4096"]
WRITE_REQUESTS = 4096 * 8 // 64


def test_a_doubled_store_fails_against_its_baseline(tmp_path):
    for name, kernel in [("before", "copy"), ("again", "copy"), ("after", "twice")]:
        run([*gpu(), PMCTAP, "run", "-c", "TCC_WRITE,SQ_WAVES", "-o", name, "--", *VCOPY, "--kernel", kernel], tmp_path)
    pmctap("check", "before", "--baseline", "base.json", "--update", cwd=tmp_path)
    pmctap("check", "again", "--baseline", "base.json", cwd=tmp_path)
    # The workload keeps its changed kernel beside the old one, under another name.
    baseline = tmp_path / "base.json"
    baseline.write_text(baseline.read_text().replace("vecCopy(", "vecCopyTwice("))
    said = pmctap("check", "after", "--baseline", "base.json", cwd=tmp_path, status=1).stdout
    assert "FAILED  vecCopyTwice(double*" in said and "SQ_WAVES is" not in said
    assert f"TCC_WRITE is {2 * WRITE_REQUESTS}, and was {WRITE_REQUESTS}" in said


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
    assert json.loads((tmp_path / "copy.json").read_text())["kernels"][0]["medians"]["TCC_WRITE"] == WRITE_REQUESTS
    ctest(2, status=0)
    assert "calls is 3, and was 2" in ctest(3, status=8)
