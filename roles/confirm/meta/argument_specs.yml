---
argument_specs:
  main:
    short_description: Keep a change that is on trial, if a new login still works
    options:
      confirm_name: {type: str, required: true, description: The name that was given to the module config.}
      confirm_seconds: {type: int, required: true, description: The length of the trial.}
