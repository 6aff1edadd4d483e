"""Gets answers from the custodian, in this process or the co-steward's, and records them."""
