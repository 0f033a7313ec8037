"""What each answer of the driver to a request for its profiler lock means for the rows."""
import errno

import pytest

from fingerprint import flags, profile, programs_own
from harness import need_rocm, preloaded, workload

pytestmark = pytest.mark.runtime


@pytest.mark.parametrize("arch, error, lock, flagged, note", [
    ("gfx942", errno.EBUSY, "busy", ["shared-gpu"], None),
    ("gfx942-cpx", errno.EBUSY, "busy", [], "all partitions of a GPU share"),
    ("gfx942", errno.EPERM, "denied", [], None),
    ("gfx942", 0, "held", [], "Peak TOPS Limiter"),
    ("gfx908", 0, "held", [], None),
], ids=["busy", "busy-on-a-partition", "denied", "held", "held-without-a-limiter"])
def test_the_lock_is_recorded_and_flags_or_explains_the_rows(tmp_path, arch, error, lock, flagged, note):
    need_rocm(7, "are this chip and the driver's number for it known")
    variables = {"LD_PRELOAD": f"{preloaded()['LD_PRELOAD']}:{workload('liblock_answer.so')}", "LOCK_ERRNO": error}
    outcome = profile(tmp_path, "launch:3", on={"arch": arch}, env=variables, counters="SQ_WAVES")
    assert [flags(row) for row in programs_own(outcome.rows)] == [flagged] * 3
    assert outcome.info["devices"][0]["profiler_lock"] == lock
    for words in "all partitions of a GPU share", "Peak TOPS Limiter":
        assert (words in outcome.messages) == (words == note)
