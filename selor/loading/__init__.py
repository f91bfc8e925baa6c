"""Opening saved models. Only this package knows of the formats of earlier releases."""
