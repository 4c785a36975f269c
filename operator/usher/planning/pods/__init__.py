"""Explains a pod that kube-scheduler places, with nothing of Usher in the cluster. `explain.py` is the way in."""
