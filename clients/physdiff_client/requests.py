"""To be deleted once benchmarks/paper imports these from `physdiff_client.sdk.settings`."""

from physdiff_client.sdk.settings import Prompt, Settings

__all__ = ["Prompt", "Settings"]
