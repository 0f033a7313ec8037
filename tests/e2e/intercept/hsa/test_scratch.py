"""A kernel that needs scratch memory stops its queue inside the counting window, until the runtime has allocated it."""
from harness import gpu, preloaded, processes, run, workload


def test_kernels_that_wait_for_scratch_memory_are_counted_exactly(tmp_path):
    assignments = [f"{name}={value}" for name, value in preloaded(counters="TCC_WRITE[2]").items()]
    run([*gpu(counters="fingerprint"), "env", *assignments, workload("cooperation.unoptimised")], tmp_path)
    [process] = processes(tmp_path / "pmctap-out")
    assert process.info["rows_lost"] == 0
    assert any(int(row["Scratch_Per_Workitem"]) > 0 for row in process.rows)
    for row in process.rows:
        assert int(row["TCC_WRITE[2]"]) == int(row["Grid_Size"]) * 10**8 + 9_013_002
