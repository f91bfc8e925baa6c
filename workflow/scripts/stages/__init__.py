"""The jobs that read data, train and explain."""
