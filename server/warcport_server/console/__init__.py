"""The pages for staff. Any of them may read, and curators may change things."""
