package installer

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/mirror"
	"snowiz/internal/lab/world"
)

// state is the installer's state file. Like the real one, it holds every secret.
type state struct {
	Image      *world.Image                      `json:"image"`
	ServerCA   string                            `json:"serverCA"`
	Admin      certs.Pair                        `json:"admin"`
	Password   string                            `json:"password"`
	PullSecret string                            `json:"pullSecret"`
	Auth       struct{ WatcherAuthToken string } `json:"*gencrypto.AuthConfig,omitzero"`
}

// issueCredentials makes credentials that fit this image and no other.
func (p *Program) issueCredentials(image *world.Image, pullSecret string) (*state, error) {
	keys, err := certs.KeysFile(p.Settings.Dir).Read()
	if err != nil {
		return nil, err
	}
	var authorities [3]certs.Pair
	for i, name := range []string{"kube-apiserver-lb-signer", "admin-kubeconfig-signer", "ingress-operator"} {
		if authorities[i], err = certs.Issue(certs.Authority(name), nil); err != nil {
			return nil, err
		}
	}
	serverCA, clientCA, ingressCA := authorities[0], authorities[1], authorities[2]
	text := rand.Text()
	s := &state{
		Image: image, ServerCA: serverCA.Cert, PullSecret: pullSecret,
		Password: strings.Join([]string{text[:5], text[5:10], text[10:15], text[15:20]}, "-"),
	}
	if world.Version(p.Release).AtLeast(4, 18) {
		s.Auth.WatcherAuthToken = rand.Text()
		image.WatcherHash = world.Hash(s.Auth.WatcherAuthToken)
	}
	image.ClientCA, image.IngressCA = clientCA.Cert, ingressCA.Cert
	if s.Admin, err = certs.Issue(certs.Client("system:admin", "system:masters"), &clientCA); err != nil {
		return nil, err
	}
	if image.IngressCert, err = keys.Node.Reissue(certs.Server("*.apps."+image.Cluster), ingressCA); err != nil {
		return nil, err
	}
	image.ServingCert, err = keys.Node.Reissue(certs.Server("api."+image.Cluster, "api-int."+image.Cluster), serverCA)
	return s, err
}

// write leaves the files in the installer's own order and modes, none of them atomically.
func (p *Program) write(s *state, manifests []string, isoSize int64) error {
	saved, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if err := os.WriteFile(p.path(stateName), saved, 0o640); err != nil {
		return err
	}
	p.log("info", "Consuming Install Config from target directory")
	p.log("info", "Consuming Agent Config from target directory")
	for _, input := range append(manifests, p.path(installConfigName), p.path(agentConfigName)) {
		if err := os.Remove(input); err != nil {
			return err
		}
	}
	_ = os.Remove(p.path("openshift")) // only if it is there, and empty
	if s.Image.RootFS != "" {
		dir := p.path("boot-artifacts")
		if err := errors.Join(os.MkdirAll(dir, 0o750), os.WriteFile(filepath.Join(dir, world.RootFSName), []byte(world.RootFS(p.Release)), 0o644)); err != nil {
			return err
		}
		p.log("info", "RootFS file created in: %s. Upload it at %s", dir, s.Image.RootFS)
	}
	if err := writeISO(p.path(isoName), s.Image, s.PullSecret, isoSize); err != nil {
		return err
	}
	p.log("info", "Generated ISO at %s.", p.path(isoName))
	return errors.Join(
		os.WriteFile(p.path("rendezvousIP"), []byte(s.Image.Rendezvous.String()), 0o644),
		os.MkdirAll(p.path("auth"), 0o750),
		p.writeKubeconfig(s, s.ServerCA),
		os.WriteFile(p.path(passwordName), []byte(s.Password), 0o640),
	)
}

func writeISO(path string, image *world.Image, pullSecret string, size int64) error {
	header, err := json.Marshal(image)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, mirror.Padded(world.ISOMagic+string(header)+"\n"+pullSecret+"\n", size))
	return errors.Join(err, file.Close())
}

func (p *Program) writeKubeconfig(s *state, authorities string) error {
	encode := func(pem string) string { return base64.StdEncoding.EncodeToString([]byte(pem)) }
	name, _, _ := strings.Cut(s.Image.Cluster, ".")
	return os.WriteFile(p.path(kubeconfigName),
		fmt.Appendf(nil, kubeconfigText, encode(authorities), s.Image.Cluster, name, encode(s.Admin.Cert), encode(s.Admin.Key)), 0o640)
}

const kubeconfigText = `apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: %s
    server: https://api.%s:6443
  name: %q
contexts:
- context:
    cluster: %[3]q
    user: admin
  name: admin
current-context: admin
kind: Config
preferences: {}
users:
- name: admin
  user:
    client-certificate-data: %s
    client-key-data: %s
`
