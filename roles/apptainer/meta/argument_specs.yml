---
argument_specs:
  main:
    short_description: Apptainer from conda-forge, with no setuid program
    options:
      apptainer_conda_mirror: {type: str, default: "", description: A mirror of conda-forge for the controller.}
