"""To be deleted once tests/harness/fuzz_files.py imports this from `physdiff_client.shot_list`."""

from physdiff_client.shot_list import table

__all__ = ["table"]
