import ansible.module_utils
from sites import ROOT

# The modules import their helpers as Ansible packs them.
ansible.module_utils.__path__.append(str(ROOT / "plugins/module_utils"))
