"""The home page: for each role that a person holds, what needs their attention."""
