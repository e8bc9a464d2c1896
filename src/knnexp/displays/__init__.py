"""What the config's `figures:` and `tables:` show. Checking them needs no table and no plotting."""
