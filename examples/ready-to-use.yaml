# OpenShift with storage, logins, GitOps and an application that has a volume. docs/add-ons.md walks through it.
cluster:
  name: sno
  baseDomain: lab.example
  version: "4.20"
  pullSecret: file:~/pull-secret.json
node:
  address: 192.0.2.50/24
  gateway: 192.0.2.1
  nameservers: [192.0.2.1]
proxmox:
  url: https://pve.lab.example:8006
  tokenID: snowiz@pve!wizard
  tokenSecret: env:PROXMOX_TOKEN_SECRET
  node: pve1
  storage: local-lvm
  isoStorage: local
  bridge: vmbr0
vm:
  cores: 12
backup:
  dir: ~/backups/sno

storage:
  size: 200GiB
login:
  users:
    - {name: anna, admin: true}
    - {name: developer}
  removeKubeadmin: true
operators:
  - {name: openshift-gitops-operator}
manifests: [manifests/]
