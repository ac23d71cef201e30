about: A tenancy and a pod with a text in each place where a snapshot can have one. It is synthetic.
config:
  owner_tags: [corp.team]
  oci_compartments: [ocid1.compartment.oc1..store]
  clusters: [{name: prod, storage_groups: [{tags: {corp.purpose: sharing}}]}]
oci:
  tenancy: ocid1.tenancy.oc1..firm
  region: eu-zurich-1
  subnets:
    ocid1.subnet.oc1.zrh.back:
      name: backend
      cidr: 10.0.1.0/24
      ingress: [tcp 2048-2050 140.91.0.0/16 stateless]
      routes: {10.9.0.0/16: ocid1.localpeeringgateway.oc1.zrh.near, all-services: ocid1.servicegateway.oc1.zrh.door}
  peering_gateways:
    ocid1.localpeeringgateway.oc1.zrh.near: {api: {peeringStatus: REVOKED}}
  groups:
    ocid1.networksecuritygroup.oc1.zrh.workers: {name: workers, egress: [all 0.0.0.0/0]}
    ocid1.networksecuritygroup.oc1.zrh.share:
      name: share
      tags: {'mountlink:storage-for': prod}
      defined_tags: {corp: {purpose: sharing}}
      ingress: [tcp 111 ocid1.networksecuritygroup.oc1.zrh.workers]
  clusters:
    ocid1.cluster.oc1.zrh.prod: {name: prod, tags: {state_id: qwerty}}
  node_pools:
    ocid1.nodepool.oc1.zrh.batch: {name: batch, cluster: ocid1.cluster.oc1.zrh.prod, subnet: ocid1.subnet.oc1.zrh.back}
  instances:
    ocid1.instance.oc1.zrh.alpha:
      {subnet: ocid1.subnet.oc1.zrh.back, address: 10.0.1.21, groups: [ocid1.networksecuritygroup.oc1.zrh.workers]}
  mount_targets:
    ocid1.mounttarget.oc1.zrh.front:
      name: frontend
      domain: 'Firm:EU-ZURICH-AD-1'
      subnet: ocid1.subnet.oc1.zrh.back
      address: 10.0.1.10
      state: UPDATING
      lock: DELETE
      groups: [ocid1.networksecuritygroup.oc1.zrh.share]
      tags: {cost: centre, 'mountlink:result:owners': prod/qwerty/oc1.zrh.prod, 'mountlink:result:record': '0badcafe c1.zrh.share:h:0'}
      defined_tags: {corp: {team: prod}}
      system_tags: {orcl-containerengine: {Cluster: ocid1.cluster.oc1.zrh.prod}}
      api: {idmapType: LDAP, kerberos: {kerberosRealm: CORP.EXAMPLE}, ldapIdmap: {schemaType: RFC2307, userSearchBase: ou=people}}
  lustre:
    ocid1.lustrefilesystem.oc1.zrh.scratch:
      name: scratch
      subnet: ocid1.subnet.oc1.zrh.back
      address: 10.0.1.11
      api: {performanceTier: MBPS_PER_TB_250, fileSystemDescription: models, rootSquashConfiguration: {identitySquash: ROOT}}
  file_systems:
    ocid1.filesystem.oc1.zrh.books: {name: ledger, tags: {unit: audit}}
  exports:
    ocid1.export.oc1.zrh.books:
      name: books
      mount_target: ocid1.mounttarget.oc1.zrh.front
      file_system: ocid1.filesystem.oc1.zrh.books
      api: {exportOptions: [{source: 10.0.0.0/16, access: READ_ONLY, identitySquash: ALL, allowedAuth: [KRB5]}]}
kubernetes:
  - kind: Pod
    metadata: {name: web, namespace: shop}
    spec:
      nodeName: alpha
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: scratch, persistentVolumeClaim: {claimName: scratch}}
    status: {phase: Pending}
  - {kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: books}}
  - {kind: PersistentVolumeClaim, metadata: {name: scratch, namespace: shop}, spec: {volumeName: scratch}}
  - kind: PersistentVolume
    metadata: {name: books}
    spec:
      csi:
        driver: fss.csi.oraclecloud.com
        volumeHandle: ocid1.filesystem.oc1.zrh.books:10.0.1.10:/books
        volumeAttributes: {encryptInTransit: 'false'}
  - kind: PersistentVolume
    metadata: {name: scratch}
    spec:
      csi: {driver: lustre.csi.oraclecloud.com, volumeHandle: 'ocid1.lustrefilesystem.oc1.zrh.scratch:10.0.1.11@tcp:/fast'}
  - kind: Node
    metadata:
      name: alpha
      labels: {topology.kubernetes.io/region: eu-zurich-1}
      annotations: {oci.oraclecloud.com/compartment-id: ocid1.compartment.oc1..sandbox}
    spec: {providerID: ocid1.instance.oc1.zrh.alpha}
  - {kind: CSINode, metadata: {name: alpha}, spec: {drivers: [{name: fss.csi.oraclecloud.com}]}}
