"""One module for each way to show or save what a run found."""
