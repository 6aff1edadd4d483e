"""The only code that parses or runs a submitted model. It runs in a process of its own."""
