"""The data of a lead's dashboards and their API. No function's cost grows with the size of the project."""
