cluster:
  distribution: openshift
  name: sno
  baseDomain: lab.example
  version: "4.20"
  pullSecret: file:secrets/cluster.pullSecret
  sshKeys:
    - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILYf8nQ0VNTuzxqtidAB9kvgEQcqEJS5FaUvNijkor4Q demo@lab.example

node:
  address: 192.0.2.50/24
  gateway: 192.0.2.1
  nameservers: [192.0.2.11]

proxmox:
  url: https://pve.lab.example:8006
  tokenID: snowiz@pve!wizard
  tokenSecret: file:secrets/proxmox.tokenSecret
  node: pve1
  storage: local-lvm
  isoStorage: local
  bridge: vmbr0
  vlan: 40
  fingerprint: "E9:73:EA:1D:EB:CA:08:1A:27:8E:11:CF:84:11:89:74:CF:D6:C7:B1:96:ED:AA:E7:15:10:E7:D9:05:A1:F8:B2"

vm:
  cores: 8
  memory: 32GiB
  disk: 120GiB

dns:
  local:
    provider: pihole
    url: http://192.0.2.11
    secret: file:secrets/dns.local.secret
  public:
    provider: cloudflare
    secret: file:secrets/dns.public.secret
    address: 203.0.113.7

backup:
  dir: ~/backup

registry:
  enabled: true

storage:
  size: 50GiB

login:
  users:
    - name: anna
      admin: true

operators:
  - name: openshift-gitops-operator

tls:
  issuer: acme
  acme:
    acceptTerms: true
