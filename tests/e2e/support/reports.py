"""Runs pmctap report and pmctap check on a result, and takes their output apart."""
import csv
import io
import json
import re

from generated_results import pmctap, write_process


def result_of(tmp_path, *files, name="out", **info):
    write_process(tmp_path / name, *files, **info)
    return tmp_path / name


def report(path, *options, cwd=None):
    return pmctap("report", path, *options, cwd=cwd or path.parent).stdout


def as_json(path, *options):
    return json.loads(report(path, "--format", "json", *options))


def as_rows(path, *options):
    return list(csv.DictReader(io.StringIO(report(path, "--format", "csv", *options), newline="")))


def values(group, among="metrics"):
    return {key: figure["value"] for key, figure in group[among].items()}


def line_of(text, start):
    """The cells of the table row that starts so."""
    [line] = [line.strip() for line in text.splitlines() if line.strip().startswith(start + "  ")]
    return re.split(r"\s{2,}", line)[1:]


def expect(tmp_path, rules, status, *options):
    """All that check says of these rules and the result `out`."""
    (tmp_path / "rules").write_text(rules)
    result = pmctap("check", "out", "--expect", "rules", *options, cwd=tmp_path, status=status)
    return result.stdout + result.stderr
