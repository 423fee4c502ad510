"""Our own stand-ins for hardware and programs that cannot run in the lab. A result that rests on one says so."""
