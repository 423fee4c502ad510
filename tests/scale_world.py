"""The lab's Storage Scale commands on made-up machines, and a converge in the order of the playbook."""

from sites import lab_copy

from rackwright.adapters.scale import stages
from rackwright.adapters.scale.shell import Shell
from rackwright.lab.stand_ins.scale import ess
from rackwright.lab.stand_ins.scale.node import tools
from rackwright.lab.stand_ins.scale.node.cluster import PUBLIC_KEY
from rackwright.lab.stand_ins.scale.node.world import RefusalError, settings_of, short
from rackwright.plan import make_plan
from rackwright.plan import storage_variables as variables
from rackwright.site import load_site

READING = ("mmls", "mmgetstate", "mmdiag", "mmrepquota")


class KilledError(BaseException):
    pass


def lab_plan(folder, change=lambda site: None):
    return make_plan(load_site(lab_copy(folder, change)))


def owner_of(site):
    return site["storage"]["scale"]["owner"]


class Box(Shell):
    """One machine, both as the commands see it and as Rackwright does."""

    start_seconds = 0

    def __init__(self, world, host):
        self.world, self.host = world, host
        self.files, self.member, self.running, self.mounts, self.is_off = {}, None, None, set(), False

    def run(self, *words):
        if not (words[0].startswith(READING) or {"show", "list"} & set(words)):
            if len(self.world.changes) == self.world.killed_after:
                raise KilledError
            self.world.changes.append(" ".join(words))
        return tools.call(self.world.state, self, words)

    def membership(self):
        return self.member

    def tell(self, names, action, *operands):
        for box in (self.world.box(short(name)) for name in names):
            if box.is_off and action != "leave":
                raise RefusalError(f"{box.host} cannot be reached")
            if action == "join":
                box.member, box.files[PUBLIC_KEY] = operands
            elif action == "leave":
                box.member = None
            elif action == "start":
                box.running = box.running or settings_of(self.world.state["clusters"][box.member], box.host)
            elif action == "stop":
                box.running, box.mounts = None, set()
            else:
                box.mounts.add(*operands)

    def daemon(self, host):
        return None if self.world.box(host).is_off else self.world.box(host).running

    def is_mounted(self, path):
        return path in self.mounts

    def has_rdma(self, port):
        return True

    def read(self, path):
        return self.files[path]

    def write(self, path, text):
        self.files[path] = text

    def make_folder(self, path):
        pass


class World:
    def __init__(self, plan):
        owner = plan.cluster.storage.scale.owner
        self.state, self.boxes, self.changes, self.killed_after = ess.as_delivered(owner), {}, [], None
        self.ess = self.box("ess01")
        self.ess.member, self.ess.files[PUBLIC_KEY] = owner.cluster, self.owner["key"]

    def box(self, host):
        return self.boxes.setdefault(host, Box(self, host))

    @property
    def owner(self):
        return self.state["clusters"]["ess.lab.test"]

    @property
    def clients(self):
        return self.state["clusters"]["lab.test"]

    def layout(self, plan, key=None, apply=True):
        given = variables.owner_host(plan)[variables.OWNER_HOST]
        wanted = {name: given[f"scale_owner_{name}"] for name in ("client", "takeover")}
        wanted["uids"] = [user.uid for user in plan.cluster.users.values()]
        secrets = {"filesets.results": "access:hidden", "authentication": "hidden"}
        wanted |= {"owner": given["scale_owner_layout"], "key": key, "secrets": secrets}
        return stages.layout(self.ess, wanted, apply)

    def converge(self, plan, apply=True, leaving=()):
        """Return the commands. The warnings, the diff and what is pending stay as attributes."""
        ready = [host.name for host in plan.in_service() if not self.box(host.name).is_off]
        given, blank = variables.group_variables(plan)["layer_storage"], [h for h in ready if not self.box(h).member]
        admins = [name for name in given["scale_admins"] if name in ready]
        delegate = self.box(next((name for name in admins if name not in blank), admins[0]))
        wanted = {"cluster": variables.client_cluster(plan), "ready": ready, "blank": blank, "leaving": leaving}
        steps = [stages.cluster(delegate, wanted, apply)]
        steps.append(self.layout(plan, steps[0][1]["ansible_facts"]["rackwright_scale_key"], apply))
        key = steps[1][1]["ansible_facts"]["rackwright_scale_key"]
        steps.append(stages.define(delegate, {"remote": given["scale_remote"], "key": key, "mount": "/shared"}, apply))
        self.pending = {}
        for host in ready:
            settings = variables.hardware_variables(plan, plan.hosts[host].hardware)["scale_settings"]
            steps.append(
                stages.mount(self.box(host), {"device": "essfs1", "mount": "/shared", "settings": settings}, apply)
            )
            self.pending |= {host: waiting} if (waiting := steps[-1][1]["waiting"]) else {}
        self.warnings = [warning for changes, _ in steps for warning in changes.warnings]
        self.diff = "".join(changes.script() for changes, _ in steps)
        return [str(command) for changes, _ in steps for command in changes.commands]

    def mounted(self):
        return sorted(host for host, box in self.boxes.items() if box.mounts)
