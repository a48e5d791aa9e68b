"""What the three gRPC services, and their callers, have in common."""
