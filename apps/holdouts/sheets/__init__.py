"""Reads the spreadsheet in which a team noted the looks that it took before it used EMMA."""
