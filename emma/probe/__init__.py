"""Simulated attacks on an in-memory Holdout, beside exact feedback and the Ladder."""
