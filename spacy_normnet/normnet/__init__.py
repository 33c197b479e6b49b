"""The `normnet` component, which replaces unpredictable phrases with slots."""
