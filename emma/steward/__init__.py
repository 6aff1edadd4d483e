"""The custodian on the co-steward's own machine. It checks all that the server tells it."""
