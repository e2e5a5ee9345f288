"""The survey: what a collection holds, counted as one audience may know it."""
