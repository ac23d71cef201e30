about: >
  A pipeline destroys a cluster whose file system stays. Its group cannot be deleted, first while the cluster is alive and then
  while a node is left. Once both are gone the group is released, and it comes back when the cluster is built again. The events
  are synthetic.
aws:
  groups:
    sg-0def: {name: default}
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {"mountlink:storage-for": prod}, ingress: [tcp 2049 sg-0a11]}
  clusters:
    prod: {}
  nodes:
    i-01: {tags: {"aws:eks:cluster-name": prod}, interface: {groups: [sg-0a11]}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {"mountlink:cluster": prod}
      endpoints:
        fsmt-0a: {groups: [sg-0def, sg-0f5a], tags: {"mountlink:result:sg-0f5a": held prod}}
script:
  - {before_event: 2, patch: {aws: {clusters: {prod: {state: DELETING}}}}}
  - {before_event: 3, patch: {aws: {nodes: {i-01: null}}}}
  - {before_event: 4, patch: {aws: {clusters: {prod: null}}}}
  - {before_event: 5, patch: {aws: {clusters: {prod: {state: CREATING}}}}}
