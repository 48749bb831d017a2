package debian

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/lab/certs"
)

// config is what the stand-in reads of kubeadm's documents, all laid over each other.
type config struct {
	Tokens   []struct{ Token string } `yaml:"bootstrapTokens"`
	Endpoint struct {
		Address string `yaml:"advertiseAddress"`
	} `yaml:"localAPIEndpoint"`
	Node       struct{ Name string } `yaml:"nodeRegistration"`
	Name       string                `yaml:"clusterName"`
	Version    string                `yaml:"kubernetesVersion"`
	Shared     string                `yaml:"controlPlaneEndpoint"`
	Networking struct {
		Pods string `yaml:"podSubnet"`
	}
	APIServer struct {
		Names []string `yaml:"certSANs"`
	} `yaml:"apiServer"`
}

func (g *guest) config() (c config, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(g.Files[configDir+"kubeadm.yaml"]))
	for err == nil {
		err = decoder.Decode(&c)
	}
	switch {
	case g.Programs["kubeadm"] == "":
		return c, errors.New("kubeadm: not found")
	case !errors.Is(err, io.EOF):
		return c, err
	case c.Version != g.Programs["kubeadm"] && !g.Kubelet || c.Node.Name == "" || len(c.Tokens) == 0 || c.Endpoint.Address != g.Guest.Address.String():
		return c, errors.New("error: the configuration does not fit this machine")
	}
	return c, nil
}

func (c config) server() string { return cmp.Or(c.Shared, c.Endpoint.Address) }

// podRange returns the node's share of the pod range.
func (c config) podRange() string {
	first, _, _ := strings.Cut(c.Networking.Pods, ",")
	all, _ := netip.ParsePrefix(first)
	return netip.PrefixFrom(all.Addr(), max(all.Bits(), 24)).String()
}

func (g *guest) phases() error {
	c, err := g.config()
	for _, phase := range g.call.Args[1:] {
		if err != nil {
			break
		}
		name, part, _ := strings.Cut(phase, " ")
		g.printLine("[%s] Simulating %s", name, phase)
		switch name {
		case "certs":
			err = g.certificate(c, part)
		case "kubeconfig":
			err = g.kubeconfig(c, part)
		case "etcd":
			g.Files[root+"manifests/etcd.yaml"] = phase
		case "control-plane":
			g.Files[root+"manifests/kube-"+part+".yaml"] = phase
		case "kubelet-start":
			g.Files[kubeletCfg], g.Files["/var/lib/kubelet/kubeadm-flags.env"] = phase, phase
		case "kubelet-finalize":
			g.Finalized = g.Kubelet
		default:
			err = g.apiPhase(c, phase)
		}
	}
	return err
}

func (g *guest) pair(name string) certs.Pair {
	return certs.Pair{Cert: g.Files[pki+name+".crt"], Key: g.Files[pki+name+".key"]}
}

// certificate keeps one that is there, as kubeadm does, whatever names it has.
func (g *guest) certificate(c config, name string) (err error) {
	file, signer := name, g.pair("ca")
	switch {
	case name == "sa":
		g.Files[pki+"sa.key"], g.Files[pki+"sa.pub"] = name, name
		return nil
	case strings.HasPrefix(name, "front-proxy"):
		signer = g.pair("front-proxy-ca")
	case strings.Contains(name, "etcd-"):
		signer = g.pair("etcd/ca")
		if rest, inFolder := strings.CutPrefix(name, "etcd-"); inFolder {
			file = "etcd/" + rest
		}
	}
	pair := g.pair(file)
	switch {
	case pair != certs.Pair{}:
		return nil
	case strings.HasSuffix(name, "ca"):
		pair, err = certs.Issue(certs.Authority(name), nil)
	case name == "apiserver":
		pair.Key = g.server.Key.Key
		pair.Cert, err = g.server.Key.Reissue(certs.Server(append(c.APIServer.Names, c.Endpoint.Address, c.server(), c.Node.Name)...), signer)
	default:
		pair, err = certs.Issue(certs.Client(name, "system:masters"), &signer)
	}
	g.Files[pki+file+".crt"], g.Files[pki+file+".key"] = pair.Cert, pair.Key
	return err
}

func (g *guest) kubeconfig(c config, name string) error {
	if g.Files[root+name+".conf"] != "" {
		return nil
	}
	ca := g.pair("ca")
	user, err := certs.Issue(certs.Client("kubernetes-"+name, "kubeadm:cluster-admins"), &ca)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	g.Files[root+name+".conf"] = fmt.Sprintf(`apiVersion: v1
kind: Config
clusters:
- name: %[1]q
  cluster: {server: "https://%[3]s:6443", certificate-authority-data: %[4]s}
users:
- name: %[2]q
  user: {client-certificate-data: %[5]s, client-key-data: %[6]s}
contexts:
- name: "%[2]s@%[1]s"
  context: {cluster: %[1]q, user: %[2]q}
current-context: "%[2]s@%[1]s"
`, c.Name, "kubernetes-"+name, c.server(), encode(ca.Cert), encode(user.Cert), encode(user.Key))
	return err
}
