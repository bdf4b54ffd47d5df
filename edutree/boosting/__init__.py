"""The boosting engine, from the objective to the loop."""
