"""Estimates, their intervals, the luck of many looks, and the split."""
