"""Programs for a task's own Python. They print its packages, and where else it imports from."""

LIST_PACKAGES = """
import glob, os, sys
print("python-%d.%d.%d" % sys.version_info[:3])
for folder in filter(None, sys.path):
    for path in glob.glob(os.path.join(glob.escape(folder), "*.*-info")):
        print(os.path.splitext(os.path.basename(path))[0])
"""
# setuptools installs an editable package through a finder, which keeps its folders in MAPPING and off sys.path.
LIST_PLACES = """
import json, site, sysconfig
own = [sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib")]
installed = site.getsitepackages() + [site.getusersitepackages()]
mapped = [
    place
    for name, module in list(sys.modules.items()) if name.startswith(("__editable__", "_editable"))
    for place in getattr(module, "MAPPING", {}).values()
]
print(json.dumps({"path": [p for p in sys.path if p], "own": own, "installed": installed, "mapped": mapped}))
"""
