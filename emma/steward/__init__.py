"""The custodian on the co-steward's own machine. It takes nothing on the server's word."""
