"""Tables that users bring: text files, workbooks and Parquet."""
