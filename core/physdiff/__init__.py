"""What the services and the SDK share: motion, file formats, the wire contract and serving."""

__version__ = "0.5.0"
