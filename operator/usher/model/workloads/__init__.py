"""The pods that other controllers create, as the requirements of a request."""
