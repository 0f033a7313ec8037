"""pmctap list."""
import re

from generated_results import pmctap
from harness import PMCTAP, run


def test_list_searches_names_and_descriptions(tmp_path):
    catalog_alone = dict.fromkeys(["ROCM_PATH", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"], tmp_path)
    listing = run([PMCTAP, "list", "--arch", "gfx942", "read from memory|^tcc_hit$"], tmp_path, catalog_alone)
    assert re.findall(r"^  (\S+) +(.*)", listing.stdout, re.M) == [
        ("TCC_HIT[0-127]", "event TCC:17, slots: TCC 1/4"), ("FetchSize", "slots: TCC 3/4"),
        ("FETCH_SIZE", "slots: TCC 3/4")]
    assert "= (TCC_BUBBLE_sum*128" in listing.stdout
    assert "gfx9999" in run([PMCTAP, "list", "--arch", "gfx9999"], tmp_path, status=2).stderr


def test_the_long_list_ends_by_saying_how_to_see_the_presets_alone(tmp_path):
    assert "pmctap list presets" in pmctap("list", "--arch", "gfx90a", cwd=tmp_path).stdout.splitlines()[-1]
    listing = pmctap("list", "--arch", "gfx90a", "presets", cwd=tmp_path).stdout
    names = re.findall(r"^  (\S+)", listing, re.MULTILINE)
    assert names == "diagnose flops full instructions l1 l2 lds memory occupancy roofline".split()
