"""Read a table that is too long for memory, or spread over a folder of files."""
