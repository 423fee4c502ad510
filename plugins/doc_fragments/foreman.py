"""The options that Foreman's actions share."""


class ModuleDocFragment:
    DOCUMENTATION = """
options:
  url: {description: Foreman's address., type: str, required: true}
  user: {description: The account there., type: str, required: true}
  password: {description: Its password., type: str, required: true}
  ca_file: {description: The CA of Foreman's certificate., type: str, default: ""}
"""
