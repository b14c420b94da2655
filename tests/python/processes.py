"""Runs a program in a Python of its own."""

import os
import subprocess
import sys

import hipjit


def python_environment(**settings):
    return os.environ | settings | {"PYTHONPATH": os.path.dirname(hipjit.__path__[0])}


def run_python(program, **settings):
    command = [sys.executable, "-c", program]
    return subprocess.check_output(
        command, env=python_environment(**settings), text=True, timeout=300
    )
