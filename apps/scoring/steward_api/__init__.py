"""The server's side of `emma steward`."""
