"""scripts/demo prints what the README shows."""
import re
import shlex
import shutil

import pytest

from harness import BUILD, ON_HARDWARE, ROOT, direct_only, rocm_major, run

README = (ROOT / "README.md").read_text()
TIME = re.compile(r"[\d.]+ [mun]?s\b")
# In place of installing and building. Only the workloads that the script asks for are there.
SETUP = f"""
source {shlex.quote(str(ROOT / "scripts" / "setup.bash"))}
cd "$OLDPWD"
built={shlex.quote(str(BUILD))}
install_packages() {{ :; }}
real_gpus() {{ :; }}
build() {{
    mkdir -p "$1/tests/workloads"
    ln -s "$built/bin" "$built/lib" "$1"
    for target; do
        [[ $target != workload_* ]] || ln -s "$built/tests/workloads/${{target#workload_}}" "$1/tests/workloads"
    done
}}
"""


def shown_after(command):
    block = re.search(rf"^    \$ {re.escape(command)}.*\n((?:    (?!\$ ).*\n|\n)*)", README, re.MULTILINE)[1]
    return [line for line in map(comparable, block.splitlines()) if line not in ("", "...")]


def comparable(line):
    return TIME.sub("TIME", " ".join(line.split()))


@direct_only("the README shows a kernel that was replayed")
@pytest.mark.skipif(ON_HARDWARE, reason="the README shows the virtual GPU's counts")
def test_the_demo_prints_the_rows_and_then_the_diagnosis(tmp_path):
    if rocm_major() != 5:
        pytest.skip("the README shows Debian 12's ROCm; others compile other code, and copy with kernels")
    (tmp_path / "scripts").mkdir()
    shutil.copy(ROOT / "scripts" / "demo", tmp_path / "scripts")
    (tmp_path / "scripts" / "setup.bash").write_text(SETUP)
    *_, rows, diagnosis = run(["scripts/demo"], tmp_path).stdout.split("\n$ ")

    for printed, command, least in (rows, "cat ", 3), (diagnosis, "pmctap diagnose -- ./app", 6):
        lines, shown = [comparable(line) for line in printed.splitlines()], shown_after(command)
        assert len(shown) >= least
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, other) for other in lines), f"{line}\n{printed}"
