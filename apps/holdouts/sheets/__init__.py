"""Earlier looks, from the spreadsheet that a team kept."""
