"""The stand-in programs. On the nodes this is a package by itself, so its imports are relative."""
