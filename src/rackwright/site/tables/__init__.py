"""Reads tables as spreadsheets really save them, in CSV files and in .xlsx workbooks."""
