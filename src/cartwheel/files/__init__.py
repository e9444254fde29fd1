"""Tables and models, in and out of files."""
