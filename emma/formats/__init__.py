"""The one reader of labels and predictions. docs/files.md says what it accepts."""
