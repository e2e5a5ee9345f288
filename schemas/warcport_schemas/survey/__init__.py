"""The plain parts of a survey: types of file, the estimate, and its tables."""
