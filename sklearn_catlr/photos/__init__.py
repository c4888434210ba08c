"""The work behind the ``catlr`` command: from files of photos to scores and answers.

Nothing here prints results, and nothing here is public yet.
"""
