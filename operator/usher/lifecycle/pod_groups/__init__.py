"""The lifecycle of a WorkloadAssignment, whose pods another controller creates and replaces."""
