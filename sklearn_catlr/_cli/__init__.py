"""The ``catlr`` command."""
