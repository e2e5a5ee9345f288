"""The crawler. `run.py` is the way in."""
