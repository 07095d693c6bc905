"""Which modules a piece of code imports."""

import subprocess
import sys

HEAVY = {"allennlp", "numba", "spacy", "torch", "transformers"}


def modules_after(code):
    script = f"import atexit, sys\natexit.register(lambda: print('\\n', *sys.modules))\n{code}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())
