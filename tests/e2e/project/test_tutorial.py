"""The tutorial's commands run as they are printed, and print what it shows."""
import os
import re
import shutil

from harness import BUILD, ROOT, direct_only, gpu, run

PAGE = (ROOT / "docs" / "tutorial.md").read_text()
TIME_AND_ALL_AFTER = re.compile(r"[\d.]+ [mun]?s\b.*")
# It goes unsaid where the counted launches were so slow that it comes to all of the kernel's time.
SAVING = re.compile(r" Saves at most .*")
# It follows the code that each release's compiler makes.
OCCUPANCY = re.compile(r"(?<=Waves fill )[\d.]+")
WITHOUT_COPY_KERNELS = {"4 launch shapes": "2 launch shapes"}


def steps():
    """Each command, with the lines that are shown under it."""
    for command, shown in re.findall(r"^    \$ (.*)\n((?:    (?!\$ ).*\n)*)", PAGE, re.MULTILINE):
        yield command, [line for line in shown.splitlines() if line.strip() != "..."]


def comparable(line):
    """Times differ from run to run, and with them the widths of columns and the order of rows."""
    return TIME_AND_ALL_AFTER.sub("TIME", OCCUPANCY.sub("SHARE", SAVING.sub("", " ".join(line.split()))))


@direct_only("the page shows kernels that were replayed")
def test_every_command_prints_what_the_page_shows(tmp_path):
    arch, gpus = re.search(r"vgpu --arch (\w+) --gpus (\d) -- bash", PAGE).groups()
    shell = [*gpu(arch=arch, gpus=gpus), "bash", "-c"]
    shutil.copytree(ROOT / "docs" / "tutorial", tmp_path, dirs_exist_ok=True)
    assert len(list(steps())) == PAGE.count("    $ ") > 0
    for command, shown in steps():
        variables = {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}"}
        if command.startswith("hipcc"):
            # It links against its own ROCm, whichever the program then runs on.
            variables["LD_LIBRARY_PATH"] = os.environ.get("LD_LIBRARY_PATH", "")
        result = run([*shell, command], tmp_path, variables)
        printed = result.stdout + result.stderr
        rows = tmp_path / "before" / "pmc_perf.csv"
        if rows.exists() and "__amd_rocclr_copyBuffer" not in rows.read_text():
            for with_them, without in WITHOUT_COPY_KERNELS.items():
                shown = [line.replace(with_them, without) for line in shown]
        lines = {comparable(line) for line in printed.splitlines()}
        assert [line for line in shown if comparable(line) not in lines] == [], f"{command}\n{printed}"
    assert "stencil" in (tmp_path / "report.html").read_text()


def test_the_quoted_code_is_the_programs():
    quoted = re.search(r"```c\+\+\n(.*)\n```", PAGE)[1]
    assert quoted in (ROOT / "docs" / "tutorial" / "solver.hip").read_text()
