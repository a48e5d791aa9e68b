"""The wire contract's generated stubs. `make stubs` writes them from protos/."""
