"""Growing model trees. docs/methods-model-trees.md derives what is done here."""
