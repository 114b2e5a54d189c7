"""Read users' files into a `Dataset`, and write them back with new labels."""
