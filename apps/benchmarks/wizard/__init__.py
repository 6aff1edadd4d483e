"""From a labelled file or a generator to an open benchmark, in three screens."""
