"""The methods that SELOR is measured against."""
