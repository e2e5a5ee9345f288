"""The pages for readers, partners and site owners. They need no scripts."""
