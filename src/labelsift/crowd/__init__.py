"""Several annotators: one label from many votes, and how far to trust each."""
