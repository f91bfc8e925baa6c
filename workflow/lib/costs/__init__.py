"""What `selor estimate` knows of the time and disk that jobs take."""
