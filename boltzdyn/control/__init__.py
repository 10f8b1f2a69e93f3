"""Acting with a model of motion: planning, costs, and an agent that gathers its own data."""
