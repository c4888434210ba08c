"""The work behind the ``catlr`` command, of which two checks on data are public."""

from .copies import find_duplicates
from .suspects import Suspect, find_suspect_labels

__all__ = ["Suspect", "find_duplicates", "find_suspect_labels"]
