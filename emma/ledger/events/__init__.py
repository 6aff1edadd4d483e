"""The vocabulary of the audit log, one module for each subject."""
