"""From a user's table to blocks of encoded rows."""
