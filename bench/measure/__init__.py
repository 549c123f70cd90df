"""Times pointserve beside its peers, and writes the tables and plots of the docs."""
