about: |
  The policy refuses plain text, and the volume is mounted by the kernel without TLS. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 sg-0a11]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
      policy:
        Version: '2012-10-17'
        Statement:
          - {Sid: NoPlainText, Effect: Deny, Principal: {AWS: '*'}, Action: '*', Condition: {Bool: {'aws:SecureTransport': 'false'}}}
          - {Effect: Allow, Principal: {AWS: '*'}, Action: ['elasticfilesystem:ClientMount', 'elasticfilesystem:ClientWrite']}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
