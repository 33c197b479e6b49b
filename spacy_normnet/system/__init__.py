"""Files, streams, format versions and optional libraries."""
