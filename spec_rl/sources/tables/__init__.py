"""Table files and data frames, as people save them. Polars is loaded only by this package."""
