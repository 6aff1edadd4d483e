"""The only code that touches a release's secret, labels and split."""
