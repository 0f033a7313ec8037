"""--trace mpi, on programs whose messages are known."""
import collections
import os
import signal

import pytest

from harness import (LIBRARY, MPIS, PMCTAP, PMCTAP_MPIRUN, compile_c, messages, mpirun, preloaded, processes, run,
                     started, with_variables, workload)

_ = None
# Function, bytes sent, bytes received and peer, as tests/workloads/mpi_messages.c has them.
SENDER = [("Send", 40, _, 1), ("Ssend", 48, _, 1), ("Send", 0, _, _), ("Isend", 12, _, 1), ("Issend", 16, _, 1),
          ("Waitall", _, _, _), ("Send_init", _, _, 1), *[("Start", 20, _, 1), ("Wait", _, _, _)] * 2,
          ("Send", 24, _, 1), ("Recv", _, 0, 1), ("Send", 28, _, 1)]
RECEIVER = [("Probe", _, _, 0), ("Recv", _, 40, 0), ("Recv", _, 48, 0), ("Irecv", _, _, _), ("Irecv", _, _, 0),
            ("Waitall", _, 28, 0), ("Recv_init", _, _, 0), *[("Startall", _, _, 0), ("Waitany", _, 20, 0)] * 2,
            ("Mprobe", _, _, 0), ("Mrecv", _, 24, 0), ("Irecv", _, _, 0), ("Send", 0, _, 0), ("Test", _, 28, 0),
            ("Irecv", _, _, 0), ("Wait", _, 0, _)]
SPIN = ("Test", _, _, _)


def known_calls(rank):
    def at(root, value, otherwise=None):
        return value if rank == root else otherwise

    own = 4 * (rank + 1)
    return [SENDER, RECEIVER, []][rank] + [
        ("Bcast", at(2, 8), at(2, _, 8), 2), ("Reduce", 12, at(0, 12), 0), ("Iallreduce", 16, 16, _), ("Wait", _, _, _),
        ("Gatherv", own, at(0, 24), 0), ("Scatter", at(0, 60), 20, 0), ("Allgatherv", own, 24, _),
        ("Alltoall", 24, 24, _), ("Alltoallw", 1 + 8 + 24, 3 * (rank + 1) * [1, 4, 8][rank], _),
        ("Reduce_scatter", 24, own, _), ("Sendrecv_replace", 8, 8, _), ("Allgather", 4, 12, _),
        ("Gather", at(0, _, 8), at(0, 16), at(0, _, 0)), ("Bsend", _, _, _)]


def calls(process):
    return [(row["Function"].removeprefix("MPI_"), *(int(row[name]) if row[name] else None
                                                     for name in ("Bytes", "Bytes_Received", "Peer")))
            for row in process.traced("mpi_calls")]


def trace(folder, mpi, ranks, program, variables=None):
    result = run([*mpirun(mpi, ranks), *with_variables(variables or preloaded(trace="mpi")), *program], folder)
    found = processes(folder / "pmctap-out")
    assert len(found) == ranks
    for process in found:
        assert process.info["mpi_calls"] == {"rows_written": len(calls(process)), "rows_lost": 0}
    return result, found


@pytest.mark.parametrize("mpi, tool", [("openmpi", ""), ("mpich", ""), ("openmpi", "first"), ("mpich", "last")])
def test_known_messages_give_exactly_their_rows_also_beside_another_tool(tmp_path, mpi, tool):
    variables, other = preloaded(trace="mpi"), workload("libpmpi_tool.so")
    order = {"": f"{LIBRARY}", "first": f"{other}:{LIBRARY}", "last": f"{LIBRARY}:{other}"}[tool]
    variables["LD_PRELOAD"] = variables["LD_PRELOAD"].replace(str(LIBRARY), order)
    result, found = trace(tmp_path, mpi, 3, [workload(f"mpi_messages.{mpi}")], variables)
    assert "from 0" in result.stdout and result.stdout.count("a wrong type fails") == 3
    assert result.stdout.count("tool: bcast") == (3 if tool else 0)
    for rank, process in enumerate(found):
        assert [call for call in calls(process) if call != SPIN] == known_calls(rank)
        spans = [(int(row["Start_Timestamp"]), int(row["End_Timestamp"])) for row in process.traced("mpi_calls")]
        times = [time for span in spans for time in span]
        assert times == sorted(times)
        assert all(end - start >= 1e6 for (start, end), call in zip(spans, calls(process)) if call == SPIN)


@pytest.mark.parametrize("mpi", MPIS)
def test_neighbourhood_and_persistent_collectives(tmp_path, mpi):
    result, found = trace(tmp_path, mpi, 3, [workload(f"mpi_messages.{mpi}"), "neighbours"])
    assert result.stdout.count("all add up to 6") == 3
    persistent = [("Allgather_init", _, _, _), *[("Start", 20, 60, _), ("Wait", _, _, _)] * 2]
    for process in found:
        assert calls(process) == [("Neighbor_allgather", _, _, _), ("Ineighbor_alltoallw", _, _, _), ("Wait", _, _, _),
                                  *persistent * ("persisted" in result.stdout)]


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize("binding", ["header", "module", "f08"])
def test_each_fortran_binding_gives_each_call_once(tmp_path, mpi, binding):
    for rank, process in enumerate(trace(tmp_path, mpi, 2, [workload(f"mpi_fortran_{binding}.{mpi}")])[1]):
        assert calls(process) == [("Irecv", _, _, _), ("Send", 12 + 4 * rank, _, 1 - rank),
                                  ("Wait", _, 16 - 4 * rank, 1 - rank), ("Allreduce", 8, 8, _)]


def test_mpi4py_through_the_launcher(tmp_path):
    script = ("from mpi4py import MPI; world = MPI.COMM_WORLD\n"
              "world.Recv(bytearray(99)) if world.rank else world.Send(bytes(7), 1)")
    run([PMCTAP_MPIRUN, "--trace", "MPI", "-c", "none", "--", *mpirun("openmpi", 2), "/usr/bin/python3", "-c", script],
        tmp_path)
    assert [calls(process) for process in processes(tmp_path / "pmctap-out")] == [[("Send", 7, _, 1)],
                                                                                  [("Recv", _, 7, 0)]]


def test_threads_with_many_requests_each(tmp_path):
    [process] = trace(tmp_path, "mpich", 1, [workload("mpi_messages.mpich"), "threads"])[1]
    assert collections.Counter(calls(process)) == {("Irecv", _, _, 0): 6000, ("Send", 4, _, 0): 6000,
                                                   ("Waitall", _, 8000, 0): 3}


def test_a_call_that_is_open_at_a_kill_counts_as_lost(tmp_path):
    with started([workload("mpi_messages.mpich"), "stuck"], tmp_path, preloaded(trace="mpi")) as program:
        program.send_signal(signal.SIGKILL)
        os.waitid(os.P_PID, program.pid, os.WEXITED | os.WNOWAIT)
    [process] = processes(tmp_path / "pmctap-out")
    written = len(calls(process)) if (process.folder / "mpi_calls.csv").exists() else 0
    said = run([PMCTAP, "merge", "pmctap-out"], tmp_path, status=None).stderr
    assert written <= 5 and f"lost {6 - written} of its 6 MPI calls" in said


def test_without_the_option_there_are_no_rows(tmp_path):
    run([workload("mpi_messages.mpich"), "cost", 10], tmp_path, preloaded())
    [process] = processes(tmp_path / "pmctap-out")
    assert "mpi_calls" not in process.info and [path.name for path in process.folder.iterdir()] == ["process.json"]


def test_a_stand_in_for_mpi_gets_its_calls_and_weak_references_find_only_what_it_has(tmp_path):
    stub = compile_c(tmp_path / "libstub.so", """int MPI_Init(void) { return 0; }
        int MPI_Sendrecv(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k, int l)
        { return a + g + l; }""", "-shared", "-fPIC")
    program = compile_c(tmp_path / "program", """int MPI_Init(), MPI_Sendrecv();
        __attribute__((weak)) int MPI_Barrier(), PMPI_Send(), MPI_Send_c();
        int main(void) {
            for (int i = 0; i < 2; i++)
                if ((i == 0 && MPI_Init()) || MPI_Sendrecv(1, 0, 0, 0, 0, 0, 20, 0, 0, 0, 0, 300) != 321) return 1;
            return MPI_Barrier || PMPI_Send || MPI_Send_c;
        }""", "-std=gnu11", "-fPIE", "-pie", stub)
    run([program], tmp_path, preloaded(trace="mpi"))
    [process] = processes(tmp_path / "pmctap-out")
    assert process.info["warnings"][0].startswith("not tracing MPI calls")


def test_an_unknown_word_is_refused(tmp_path):
    result = run([PMCTAP, "run", "--trace", "hip,kernels", "--", "true"], tmp_path, status=None)
    assert result.returncode != 0
    assert "'kernels' is unknown; write one or more of copies,hip,mpi" in messages(result)[0]
