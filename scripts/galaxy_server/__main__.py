"""python -m scripts.galaxy_server URL ADMIN_KEY_FILE [NAME...]: every test, or those whose names hold a NAME."""

import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts.galaxy_server import tool_tests, uploads, workflows
from scripts.galaxy_server.user import User

AT_ONCE = 3


def passes(name: str, test: Callable[[], None]) -> bool:
    started = time.monotonic()
    try:
        test()
    except Exception:
        print(f"FAILED {name}\n{traceback.format_exc()}", flush=True)
        return False
    print(f"passed {name} ({time.monotonic() - started:.0f} s)", flush=True)
    return True


url, key_file, *wanted = sys.argv[1:]
user = User(url, Path(key_file).read_text().strip())
tests = uploads.tests(user) | workflows.tests(user) | tool_tests.tests(user)
names = [name for name in tests if not wanted or any(part in name for part in wanted)]
if not names:
    sys.exit("No test has such a name.")
# The first is alone, so that one job installs the requirement and compiles the solvers.
outcomes = [passes(names[0], tests[names[0]])]
with ThreadPoolExecutor(AT_ONCE) as pool:
    outcomes += pool.map(lambda name: passes(name, tests[name]), names[1:])
print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
sys.exit(not all(outcomes))
