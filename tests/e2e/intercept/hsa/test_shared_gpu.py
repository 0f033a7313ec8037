"""Several processes on one GPU take turns, and are flagged where they cannot."""
import pytest

from fingerprint import SCRIPTED, assert_own_counts, flags, kernel_of, profile
from harness import preloaded, workload

MILLISECOND = 10**6
LOCKS = pytest.mark.parametrize("variables", [
    {}, {"LD_PRELOAD": f"{preloaded()['LD_PRELOAD']}:{workload('libno_file_locks.so')}"}], ids=["locks", "no-locks"])


def rows_of(outcome, kernel):
    return [row for row in outcome.rows if kernel_of(row) == kernel]


@LOCKS
@pytest.mark.sanitizers
def test_processes_of_different_runs_take_turns_and_get_clean_counts(tmp_path, variables):
    lasts, count = 10 * MILLISECOND, 3
    ready = " ".join(f"await-file:up{number}" for number in range(count))
    script = " ".join(f"PMCTAP_RUN_ID=run{number} PMCTAP_OUTPUT=out{number} {SCRIPTED} launch sync create:up{number} "
                      f"{ready} kernel:1 repeat:4 [ launch:3 sync ] &" for number in range(count))
    outcome = profile(tmp_path, ["sh", "-c", f"{script} wait"], on={"kernel_ns": lasts}, env=variables)
    rows = []
    for number in range(count):
        outcome.output = tmp_path / f"out{number}"
        outcome.assert_finished()
        rows += rows_of(outcome, "add<1>")
    assert len(rows) == count * 12 and not any(map(flags, rows))
    assert_own_counts(rows)
    spans = sorted((int(row["Start_Timestamp"]), int(row["End_Timestamp"])) for row in rows)
    # Each process maps the GPU's clock to the host's by itself.
    assert all(later[0] > earlier[1] - lasts / 2 for earlier, later in zip(spans, spans[1:]))
    assert "their kernels take turns" in outcome.messages


@pytest.mark.parametrize("signal, flagged", [("KILL", []), ("STOP", ["shared-gpu"])])
def test_a_process_that_is_killed_or_stopped_in_its_turn_holds_nobody_up(tmp_path, signal, flagged):
    script = (f"{SCRIPTED} await-file:up kernel-meets:1 host-awaits:1 create:holds await-file:never & holder=$!; "
              f"(until [ -e holds ]; do sleep 0.01; done; kill -{signal} $holder) & "
              f"{SCRIPTED} launch sync create:up await-file:holds kernel:1 launch:3; kill -KILL $holder; wait")
    outcome = profile(tmp_path, ["sh", "-c", script])
    assert [flags(row) for row in rows_of(outcome, "add<1>")] == [flagged] * 3


@LOCKS
@pytest.mark.parametrize("device, flagged", [(0, ["shared-gpu"]), (1, [])], ids=["shared", "a-gpu-each"])
def test_a_process_of_another_run_that_takes_no_turns_flags_the_rows_on_its_gpu(tmp_path, variables, device, flagged):
    script = (f"PMCTAP_RUN_ID=other PMCTAP_OUTPUT=other PMCTAP_COUNTERS=none {SCRIPTED} device:{device} launch sync "
              f"create:up await-file:done & {SCRIPTED} await-file:up kernel:1 launch:3; touch done; wait")
    outcome = profile(tmp_path, ["sh", "-c", script], on={"gpus": 2}, env=variables)
    assert [flags(row) for row in rows_of(outcome, "add<1>")] == [flagged] * 3
    assert outcome.merge().count("several processes used one GPU") == len(flagged)
