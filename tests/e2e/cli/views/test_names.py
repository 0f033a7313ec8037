"""Kernels' names stay text, fit and are told apart, in all that report and check print."""
import unicodedata
from xml.etree import ElementTree

from generated_results import row, write_process
from reports import as_json, as_rows, expect, line_of, report, result_of

HOSTILE = ["</script><script>alert(1)</script>", "=1+1", "a|b*c`d[e](f)", "\x1b[31mred\nline", "宽" * 60,
           "void deep<" + 'std::pair<"x", int>, ' * 800 + "int>(int)"]


def columns(line):
    return sum(2 if unicodedata.east_asian_width(character) == "W" else 1 for character in line)


def test_hostile_names_stay_text_within_80_columns(tmp_path):
    rows = [row(n, name, ns=10**(3 * n // 2), TCC_WRITE=10**(3 * n), TCP_ATOMIC_TAGCONFLICT_STALL_CYCLES=123456789)
            for n, name in enumerate(HOSTILE)]
    out = result_of(tmp_path, rows, command=HOSTILE)
    other = result_of(tmp_path, [{**one, "TCC_WRITE": 7} for one in rows[1:]], name="other")
    for options in ([], ["--all"], ["--baseline", other], ["--baseline", other, "--all"]):
        text = report(out, *options)
        assert "\x1b" not in text and max(map(columns, text.splitlines())) <= 80
    markdown = report(out, "--format", "markdown", "--all")
    assert "<" not in markdown and r"a\|b\*c\`d\[e\]" in markdown
    assert {group["name"] for group in as_json(out)["groups"]} == set(HOSTILE)
    assert {one["name"] for one in as_rows(out)} == {"'=1+1", *HOSTILE} - {"=1+1"}


def test_kernels_of_one_template_are_told_apart_wherever_they_are_named(tmp_path):
    name = "void Kokkos::Impl::hip_parallel_launch_constant_memory<Kokkos::Impl::ParallelFor<md::Pair<md::%s> > >()"
    tags = ["Force", "Energy", "Virial", "Density"]
    text = report(result_of(tmp_path, [row(n, name % tag, ns=900 - n, TCC_WRITE=1) for n, tag in enumerate(tags)]))
    assert line_of(text, "Per dispatch") == [f"..{tag}" for tag in tags]
    assert text.count("<..Force..>") == 3 and "<..Force..>: Too few waves" in text


def test_many_kernels_make_a_short_report_unless_all_are_asked_for(tmp_path):
    out = result_of(tmp_path, [row(n, f"kernel{n}", ns=1000 - n, TCC_WRITE=n) for n in range(100)])
    text = report(out)
    assert line_of(text, "(90 more)")[0] == "90" and len(text.splitlines()) < 40
    assert report(out, "--all").count("kernel99") >= 2


def test_names_stay_text_in_a_terminal_in_markdown_and_in_junit(tmp_path):
    name = '<script>"&|`x`[a](b)\x1b[2J'
    write_process(tmp_path / "out", [row(0, name, SQ_WAVES=1)])
    rules = "script: SQ_WAVES == 2\nabsent: 1 < 2\nscript: SQ_WAVES == 1\n"
    assert "\x1b" not in expect(tmp_path, rules, 1, "--junit", "junit.xml")
    assert r'&lt;script&gt;"&amp;\|\`x\`\[a\](b)' in expect(tmp_path, rules, 1, "--format", "markdown")
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert name[:-4] in suite.find("testcase/failure").get("message")
    expect(tmp_path, "broken", 2, "--junit", "junit.xml")
    assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("errors") == "1"


def test_an_address_in_a_name_is_no_link_in_markdown(tmp_path):
    write_process(tmp_path / "out", [row(0, "https://a.example www.b.example", SQ_WAVES=1)])
    assert r"https\://a.example www\.b.example" in expect(tmp_path, "a: SQ_WAVES == 2", 1, "--format", "markdown")
