"""Results out: files, pictures and the report."""
