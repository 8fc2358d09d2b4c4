"""The sparse kernels that draw up a query's shortlist, and describe each candidate."""
