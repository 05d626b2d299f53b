"""Each driver launches one kind of case in a cell and reads its samples."""
