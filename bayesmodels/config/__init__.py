"""The analysis file and its tables, read into located, typed values."""
