"""Code that validation sends to the nodes. Each file stands alone, on Python 3.10's standard library."""
