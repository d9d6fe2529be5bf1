import sys
from pathlib import Path

# `python -m` searches the working folder first, where a user's own stats.py would hide ours.
if Path(sys.path[0]) == Path.cwd() != Path(__file__).parent.parent:
    del sys.path[0]

from harness.cli.app import main

main()
