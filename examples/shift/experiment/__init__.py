"""`spacy-normnet train` and its peers on natural shifts."""

import sys
from pathlib import Path

# spaCy runs a project's commands in its folder, and the harness lies beside that.
sys.path.insert(0, str(Path(__file__).parents[2]))
