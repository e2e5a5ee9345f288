"""Where payloads have links, for the crawler to follow and for replay to rewrite."""
