about: |
  Somebody revokes the NFS rule of prod's storage group. With `verify`, the function waits a minute for a new rule, and then
  reports that the file system will not mount, with the call and the caller. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes, tags: {kubernetes.io/cluster/prod: owned}}
    sg-0f5a: {name: prod-nfs, tags: {"mountlink:storage-for": prod}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {"mountlink:cluster": prod, Name: shop-data}
      endpoints:
        fsmt-0a: {groups: [sg-0f5a]}
  nodes:
    i-01: {tags: {"aws:eks:cluster-name": prod}, interface: {groups: [sg-0a11]}}
