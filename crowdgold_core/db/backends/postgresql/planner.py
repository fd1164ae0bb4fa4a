"""The planner settings of Crowdgold's queries."""

# Bulk operations query a few hundred items at a time. By default the planner scans or merges a whole table for each
# batch, so an export takes quadratic time. Parallel workers and JIT compilation cost more than the query.
PLANNER_SETTINGS = {
    "random_page_cost": "1.1",
    "enable_mergejoin": "off",
    "max_parallel_workers_per_gather": "0",
    "jit": "off",
}
SET_PLANNER_SQL = "; ".join(f"SET {name} = {value}" for name, value in PLANNER_SETTINGS.items())
SET_LOCAL_PLANNER_SQL = "; ".join(f"SET LOCAL {name} = {value}" for name, value in PLANNER_SETTINGS.items())
