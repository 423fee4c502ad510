---
apptainer_conda_mirror: ""
