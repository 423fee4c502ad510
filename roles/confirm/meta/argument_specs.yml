---
argument_specs:
  main:
    short_description: Confirm a commit-confirm change, if a new login still works
    options:
      confirm_name: {type: str, required: true, description: The name that was given to the module config.}
      confirm_seconds: {type: int, required: true, description: How long the node waits before it undoes the change.}
