"""Random fat trees, for the property tests."""

from hypothesis import strategies as st

ANY_SITE = """\
format: 1
name: any
domain: any.test
state_url: /nonexistent
layers: {{ethernet: off, scratch: off, minio: off}}
networks: {{management: {{cidr: 198.18.0.0/20}}}}
profiles:
  head: {{hcas: [{{use: storage, speed: hdr100}}]}}
  a: {{hcas: {a}}}
  b: {{hcas: {b}}}
groups:
  mgmt: {{role: management, nodes: mgmt1, profile: head, offset: 1, capacity: 3}}
  a: {{role: gpu, nodes: "a[001-{a_nodes:03}]", profile: a, offset: 10, capacity: {a_capacity}}}
  b: {{role: gpu, nodes: "b[001-{b_nodes:03}]", profile: b, offset: 500, capacity: {b_capacity}}}
fabric: {fabric}
"""


@st.composite
def designs(draw):
    speed = draw(st.sampled_from(["edr", "hdr", "ndr"]))
    fabric = {
        "speed": speed,
        "switch_ports": draw(st.sampled_from([8, 12, 17, 36, 40, 64])),
        "levels": draw(st.sampled_from([2, 3])),
        "rail_optimised": draw(st.booleans()),
        "oversubscription": draw(st.sampled_from([1, 1, 1.5, 2, 3, 7])),
        "split_ports": speed != "edr" and draw(st.booleans()),
        "storage": draw(st.sampled_from(["shared", "separate"])),
    }
    design = {"fabric": fabric}
    for group in "ab":
        hca = {"speed": draw(st.sampled_from(["edr", "hdr100", "hdr", "ndr"]))}
        compute, storage = draw(st.sampled_from([1, 2, 4, 8])), draw(st.integers(0, 2))
        design[group] = [{"use": "compute", **hca}] * compute + [{"use": "storage", **hca}] * storage
        design[f"{group}_capacity"] = draw(st.integers(2, 24))
        design[f"{group}_nodes"] = draw(st.integers(2, design[f"{group}_capacity"]))
    return design
