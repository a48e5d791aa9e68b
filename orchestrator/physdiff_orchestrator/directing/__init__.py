"""Makes a shot meet its constraints: a body, a start, a path and keys. A plain prompt never comes here."""
