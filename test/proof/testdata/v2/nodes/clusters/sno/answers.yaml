cluster:
  distribution: openshift
  name: sno
  baseDomain: lab.example
  version: "4.21"
  pullSecret: file:secrets/cluster.pullSecret
  sshKeys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAICcxlf7x2Ws25s/FxBQvd2VQl/42oC50OFzQlOxyiDTf demo@lab.example

node:
  address: 192.0.2.50/24
  gateway: 192.0.2.1
  nameservers: [192.0.2.1]

proxmox:
  url: https://pve.lab.example:8006
  tokenID: snowiz@pve!wizard
  tokenSecret: file:secrets/proxmox.tokenSecret
  node: pve1
  storage: local-lvm
  isoStorage: local
  bridge: vmbr0
  vlan: 40
  fingerprint: "66:9F:8A:80:23:FB:62:7D:EF:22:0A:FE:0E:FF:99:47:AB:B9:2A:E3:91:8B:A7:A0:E0:A3:EE:7A:F9:08:FD:CD"

vm:
  cores: 8
  memory: 32GiB
  disk: 120GiB

dns:
  local:
    provider: opnsense
    url: https://gate.lab.example
    key: file:secrets/dns.local.key
    secret: file:secrets/dns.local.secret
    apps: wildcard
    fingerprint: "1C:9A:2C:69:0F:15:45:92:B6:35:DB:48:A5:41:31:51:D6:5A:90:3D:41:A2:7B:FB:6C:80:78:B6:87:10:A8:E0"
  public:
    provider: dnsmadeeasy
    key: file:secrets/dns.public.key
    secret: file:secrets/dns.public.secret
    address: 203.0.113.7
    ttl: 300

backup:
  dir: /var/tmp/lab/backup

nodes:
  - name: cp2
    role: control-plane
    address: 192.0.2.51
  - name: cp3
    role: control-plane
    address: 192.0.2.52
    proxmoxNode: pve2
  - name: w1
    role: worker
    address: 192.0.2.53
    memory: 8GiB

network:
  apiAddress: 192.0.2.60
  ingressAddress: 192.0.2.61
