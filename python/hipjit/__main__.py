"""`python -m hipjit` is the hipjit command."""

import os
import sys
from pathlib import Path

command = str(Path(__file__).with_name("hipjit"))
os.execv(command, [command, *sys.argv[1:]])
