"""Reading and writing tables: CSV, TSV, JSON Lines, their gzip forms, and Parquet."""

from oddwire.frames import ReadOptions
from oddwire_training.tables.reader import read_chunks, read_table
from oddwire_training.tables.writer import write_chunks

__all__ = ["ReadOptions", "read_chunks", "read_table", "write_chunks"]
