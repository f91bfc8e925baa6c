"""The one reader of tables: files to cells, cells to typed columns, columns to training data."""
