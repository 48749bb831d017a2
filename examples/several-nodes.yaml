# yaml-language-server: $schema=../docs/answers.schema.json
# OpenShift with three control planes and a worker, on two Proxmox nodes.
cluster:
  name: trio
  baseDomain: lab.example
  version: "4.20"
  pullSecret: file:~/pull-secret.json
  sshKeys:
    - file:~/.ssh/id_ed25519.pub

# The first control plane. The other nodes take from node, proxmox and vm what they do not give.
node:
  address: 192.0.2.50/24
  gateway: 192.0.2.1
  nameservers: [192.0.2.1]

proxmox:
  url: pve.lab.example
  tokenID: snowiz@pve!wizard
  tokenSecret: env:PROXMOX_TOKEN_SECRET
  node: pve1
  storage: local-lvm
  isoStorage: local
  bridge: vmbr0

vm:
  cores: 4
  memory: 16GiB

nodes:
  - {name: cp2, role: control-plane, address: 192.0.2.51}
  - {name: cp3, role: control-plane, address: 192.0.2.52, proxmoxNode: pve2}
  - {name: worker1, address: 192.0.2.53, memory: 8GiB, proxmoxNode: pve2}

# Two free addresses in the nodes' subnet, which the nodes share.
network:
  apiAddress: 192.0.2.60
  ingressAddress: 192.0.2.61
