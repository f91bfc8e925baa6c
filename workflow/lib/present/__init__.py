"""Turning finished runs into tables and figures."""
