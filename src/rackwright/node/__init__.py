"""Code that runs on the nodes. It uses only base/ and the standard library of Python 3.10."""
