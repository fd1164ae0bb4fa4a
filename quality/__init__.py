"""Quality control: trust recomputation, aggregation, adjudication, gold review and dashboards."""
