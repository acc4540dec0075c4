"""From scores to the output tables: cutting a list, giving reasons, and one module for each table."""
