"""Tables in, figures out. No statistics are computed here."""
