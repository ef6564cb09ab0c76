"""Runs the Python examples of the manual. A comment after `print(…)` is a line that it must print."""

import re
import subprocess
import sys

import pytest


def run_examples(page, replacements=()):
    script = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    for old, new in replacements:
        script = script.replace(old, new)
    run = subprocess.run([sys.executable, "-c", script], check=False, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    promised = re.findall(r"print\(.*\)  # (.*)", script)
    assert promised and set(promised) <= set(run.stdout.splitlines()), run.stdout


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run(page, repository):
    run_examples(repository / page)


def test_the_client_of_the_server_runs(repository, serve):
    run_examples(repository / "docs/serving.md", [("http://127.0.0.1:8700/v1", serve())])
