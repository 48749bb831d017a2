# yaml-language-server: $schema=../docs/answers.schema.json
# Kubernetes by kubeadm on a new VM with 2 cores, 4 GiB of memory and a 32 GiB disk.
cluster:
  name: kube
  baseDomain: lab.example
  distribution: kubernetes
  version: "1.37"
  sshKeys:
    - file:~/.ssh/id_ed25519.pub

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
  isoStorage: local # must allow the content type "import"
  bridge: vmbr0
