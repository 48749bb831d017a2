# OpenShift with its names in Pi-hole, and a certificate from Let's Encrypt through Cloudflare. docs/tls.md explains it.
cluster:
  name: sno
  baseDomain: lab.example
  version: "4.20"
  pullSecret: file:~/pull-secret.json
node:
  address: 192.0.2.50/24
  gateway: 192.0.2.1
  nameservers: [192.0.2.11]
proxmox:
  url: https://pve.lab.example:8006
  tokenID: snowiz@pve!wizard
  tokenSecret: env:PROXMOX_TOKEN_SECRET
  node: pve1
  storage: local-lvm
  isoStorage: local
  bridge: vmbr0

dns:
  local:
    provider: pihole
    url: http://192.0.2.11
    secret: env:PIHOLE_PASSWORD
  public:
    provider: cloudflare
    secret: env:CLOUDFLARE_TOKEN
tls:
  issuer: acme
  acme:
    acceptTerms: true
