"""ROCm SMI, which rocBLAS's clients and RCCL ask too, finds in the virtual driver's files what a real one tells."""
import json

import pytest

from harness import PCI_DOMAIN, gpu, run


def ask(folder, arch, *options):
    return json.loads(run([*gpu(arch, skip_kernels=True), "rocm-smi", "--json", *options], folder).stdout)


def of_cards(answer, name):
    return [answer[f"card{index}"][name] for index in range(len(answer))]


def test_partitions_share_a_bus_and_packages_do_not(tmp_path):
    answer = ask(tmp_path, "gfx942-cpx,gfx942-cpx,gfx942-cpx,gfx90a", "--showbus")
    assert of_cards(answer, "PCI Bus") == [f"{PCI_DOMAIN:04X}:{place}"
                                           for place in ["03:00.0", "03:00.1", "03:00.2", "33:00.0"]]


def test_radeons_are_at_the_level_at_which_they_count(tmp_path):
    answer = ask(tmp_path, "gfx942,gfx1100,gfx1201", "--showperflevel")
    assert of_cards(answer, "Performance Level") == ["auto", "stable_std", "stable_std"]


@pytest.mark.parametrize("arch, link", [("gfx90a,gfx90a", "XGMI"), ("gfx942-apu,gfx942-apu", "XGMI"),
                                        ("gfx90a,gfx942", "PCIE"), ("gfx1100,gfx1100", "PCIE")])
def test_only_instincts_of_one_model_are_joined_directly(tmp_path, arch, link):
    assert list(ask(tmp_path, arch, "--showtopotype")["system"].values()) == [link]
