"""The two clients. `methods` has what they can do, once; `blocking` and `aio` add their ways of waiting.

A call's `settings` (stretched over clips by `edits`) become `requests`, which go in `batches` over a `connection`.
"""
