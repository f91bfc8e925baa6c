"""A kit for studies in which people rate explanations: sheets out, ratings in, tables."""
