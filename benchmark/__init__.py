"""The benchmarks borrow the tests' rigs."""

import sys
from pathlib import Path

TESTS = Path(__file__).parents[1] / "test"
sys.path.append(str(TESTS))
