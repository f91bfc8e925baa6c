"""Finished runs that are kept in the repository, and the tables that are made from them."""
