"""Every Prometheus metric. A label's values are always from a fixed set, never from a request."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 60, 150, 600)

CALL_SECONDS = Histogram("physdiff_call_seconds", "Calls' latency", ["method", "code"], buckets=_SECONDS)
LOAD = Gauge("physdiff_load_seconds", "Seconds of motion in the calls under way")
CAPACITY = Gauge("physdiff_capacity_seconds", "The load at which calls are refused")
QUEUE_DEPTH = Gauge("physdiff_queue_depth", "Windows or motions that wait for a batch")
BATCH_SIZE = Histogram("physdiff_batch_size", "Windows or motions in a batch", buckets=[2**n for n in range(12)])
BATCH_SECONDS = Histogram("physdiff_batch_seconds", "The time to compute a batch", buckets=_SECONDS)
PROJECTIONS = Counter("physdiff_projections", "Motions simulated, by outcome", ["status"])
WORKER_RETRIES = Counter("physdiff_worker_retries", "Calls to workers that were made again", ["reason"])
