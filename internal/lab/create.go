package lab

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/crypto/ssh"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/world"
)

// prepare makes whatever the lab's folder lacks. The world is saved last and
// under its lock, so no process opens a partly created lab.
func (l *Lab) prepare() error {
	if err := claimFolder(l.settings.Dir); err != nil {
		return err
	}
	return l.store.Update(func(w *world.World) (err error) {
		if w.Proxmox.Version == "" {
			if err := l.create(w); err != nil {
				return err
			}
		}
		if w.PiHole.PasswordHash == "" {
			if err := l.createProviders(w); err != nil {
				return err
			}
		}
		if l.keys, err = certs.KeysFile(l.settings.Dir).Read(); err != nil {
			return err
		}
		if _, err := os.Lstat(l.AnswersPath()); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.WriteFile(l.AnswersPath()+".new", []byte(l.answers()), 0o600); err != nil {
			return err
		}
		return os.Rename(l.AnswersPath()+".new", l.AnswersPath())
	})
}

func (l *Lab) create(w *world.World) error {
	public, _, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	sshKey, err := ssh.NewPublicKey(public)
	if err != nil {
		return err
	}
	pullAuth := "demo+snowiz:" + rand.Text()
	files := map[string]string{
		"proxmox-token": uuid.NewString(), "opnsense-key": rand.Text() + rand.Text(), "opnsense-secret": rand.Text() + rand.Text(),
		"dme-key": uuid.NewString(), "dme-secret": uuid.NewString(),
		"pull-secret.json": fmt.Sprintf(`{"auths":{"cloud.openshift.com":{"auth":%q},"quay.io":{"auth":%[1]q},"registry.redhat.io":{"auth":%[1]q}}}`,
			base64.StdEncoding.EncodeToString([]byte(pullAuth))),
		"id_ed25519.pub": strings.TrimSpace(string(ssh.MarshalAuthorizedKey(sshKey))) + " demo@" + world.Domain,
	}
	if err := os.MkdirAll(l.path("secrets"), 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(l.path("secrets", name), []byte(content+"\n"), 0o600); err != nil {
			return err
		}
	}

	*w = world.Seed()
	w.Proxmox.Token.SecretHash = world.Hash(files["proxmox-token"])
	w.OPNsense.KeyHash = world.Hash(files["opnsense-key"] + ":" + files["opnsense-secret"])
	w.DME.KeyHash = world.Hash(files["dme-key"])
	w.Mirror.PullAuthHash = world.Hash(pullAuth)
	if l.settings.InstallTime >= watchedInstallTime {
		w.Mirror.InstallerSize, w.Mirror.ClientSize, w.Mirror.ISOSize = 24*world.MiB, 8*world.MiB, 40*world.MiB
	}
	l.firewall.Reconfigure(w)
	return certs.KeysFile(l.settings.Dir).Update(func(k *certs.Keys) error {
		k.DMESecret = files["dme-secret"]
		return k.Generate()
	})
}

func (l *Lab) answers() string {
	port := "8006"
	if l.settings.Fault == world.Upload413 {
		port = "443"
	}
	return os.Expand(answersTemplate, func(name string) string {
		switch name {
		case "port":
			return port
		case "proxmox":
			return l.keys.Proxmox.Fingerprint()
		case "opnsense":
			return l.keys.OPNsense.Fingerprint()
		case "backup":
			return strconv.Quote(l.path("backup"))
		}
		return strconv.Quote("file:" + l.path("secrets", name))
	})
}

const answersTemplate = `# Answers for the demo lab. Everything named here is simulated.
cluster:
  name: sno
  baseDomain: lab.example
  distribution: openshift
  version: "4.20"
  pullSecret: ${pull-secret.json}
  sshKeys:
    - ${id_ed25519.pub}

node:
  address: 192.0.2.50/24
  gateway: 192.0.2.1
  nameservers: [192.0.2.1]

proxmox:
  url: https://pve.lab.example:${port}
  tokenID: snowiz@pve!wizard
  tokenSecret: ${proxmox-token}
  fingerprint: ${proxmox}
  node: pve1
  storage: local-lvm
  isoStorage: local
  bridge: vmbr0
  vlan: 40

vm:
  cores: 8
  memory: 32GiB
  disk: 120GiB

dns:
  local:
    provider: opnsense
    url: https://gate.lab.example
    key: ${opnsense-key}
    secret: ${opnsense-secret}
    fingerprint: ${opnsense}
    apps: wildcard
  public:
    provider: dnsmadeeasy
    key: ${dme-key}
    secret: ${dme-secret}
    address: 203.0.113.7
    ttl: 300

backup:
  dir: ${backup}
`
