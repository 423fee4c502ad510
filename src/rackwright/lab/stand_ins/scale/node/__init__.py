"""The stand-in commands. They run on the nodes, so they import only the standard library and each other."""
