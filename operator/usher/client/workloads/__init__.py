"""Explains and fixes the pods of other controllers. It needs neither the operator nor its CRDs."""
