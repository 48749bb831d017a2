cluster:
  distribution: kubernetes
  name: sno
  baseDomain: lab.example
  version: "1.34"
  sshKeys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILxqhNkjo8vcYn2qwIxRalDKDvA7y1jtyNcweS02Xcg3 demo@lab.example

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
  fingerprint: "D7:E8:A3:18:F5:2E:D1:C7:96:C7:CE:65:E6:58:73:A0:FC:4A:C3:27:08:4C:D3:87:6D:20:01:CD:93:1E:4E:65"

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
    fingerprint: "87:C3:38:CA:61:89:77:05:F9:FD:39:2E:32:0C:7E:82:1F:ED:A6:80:F1:9A:E4:E1:1E:C1:15:BB:34:C6:C9:63"
  public:
    provider: dnsmadeeasy
    key: file:secrets/dns.public.key
    secret: file:secrets/dns.public.secret
    address: 203.0.113.7
    ttl: 300

backup:
  dir: /var/tmp/lab/backup

registry:
  enabled: true

nodes:
  - name: w1
    role: worker
    address: 192.0.2.53
    proxmoxNode: pve2
    memory: 8GiB
