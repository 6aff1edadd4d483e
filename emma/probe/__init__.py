"""Simulates attacks on EMMA's rules and, for comparison, on exact-score and Ladder boards."""
