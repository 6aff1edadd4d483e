"""What the server's pages and `Holdout` both report about a team's looks: the memo and the chart.

Only disclosed or self-reported figures go in, so a report tells nothing more about the labels.
"""
