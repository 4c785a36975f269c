"""Writes the WorkloadAssignments of pod groups."""
