"""A person may take a copy of what is held about them, and have it erased."""
