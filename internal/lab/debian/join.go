package debian

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/world"
)

const joinedFile = root + "snowiz-joined"

// joinConfig is kubeadm's JoinConfiguration.
type joinConfig struct {
	Kind      string
	Discovery struct {
		Bootstrap struct {
			Endpoint string `yaml:"apiServerEndpoint"`
			Token    string
			Pins     []string `yaml:"caCertHashes"`
		} `yaml:"bootstrapToken"`
	}
	Node         struct{ Name string } `yaml:"nodeRegistration"`
	ControlPlane *struct {
		Key string `yaml:"certificateKey"`
	} `yaml:"controlPlane"`
}

func kubeadmConfig() cluster.Ref { return ref("configmaps", system, "kubeadm-config") }

// uploadedConfig returns the configuration that the cluster holds.
func uploadedConfig(o *cluster.Objects) (c config) {
	_ = yaml.Unmarshal([]byte(cluster.Text(o.Get(kubeadmConfig()), "data", "ClusterConfiguration")), &c) // the lab wrote it
	return c
}

func podRangeOf(node object) string {
	if ranges, _ := cluster.Field(node, "spec", "podCIDRs").([]any); len(ranges) > 0 {
		return fmt.Sprint(ranges[0])
	}
	return ""
}

func (g *guest) join() error {
	if g.Files[joinedFile] != "" {
		return nil
	}
	var j joinConfig
	if err := cmp.Or(g.unpack(), yaml.Unmarshal([]byte(g.Files[configDir+"join.yaml"]), &j), g.preflight()); err != nil {
		return err
	}
	delete(g.Files, configDir+"join.yaml")
	if j.Kind != "JoinConfiguration" || j.Node.Name == "" || g.Programs["kubeadm"] == "" || g.Programs["kubelet"] == "" {
		return errors.New("error: the configuration does not fit this machine")
	}
	if g.server.Settings.Fault == world.JoinFails && j.ControlPlane == nil {
		return errors.New("error execution phase kubelet-wait-bootstrap: the kubelet is not healthy after 4m0s")
	}
	image, err := g.discover(j)
	if err != nil {
		return err
	}
	err = cluster.File(g.server.Settings.Dir, image).Update(func(o *cluster.Objects) error {
		if err := refuseJoin(o, j); err != nil {
			return err
		}
		g.register(o, j)
		return nil
	})
	if err != nil {
		return err
	}
	g.Kubelet, g.Finalized, g.Files[joinedFile], g.Files[kubeletCfg] = true, true, g.Owner, "joined"
	g.printLine("This node has joined the cluster")
	return g.become(world.Image{
		Joins: image.ClusterID(), Worker: j.ControlPlane == nil, Release: strings.TrimPrefix(g.Programs["kubeadm"], "v"), Hostname: j.Node.Name,
		ClientCA: image.ClientCA, ServingCert: image.ServingCert,
	})
}

// discover finds the cluster, and holds its CA against the pins.
func (g *guest) discover(j joinConfig) (*world.Image, error) {
	w, err := g.server.Store.Read()
	if err != nil {
		return nil, err
	}
	endpoint, _ := netip.ParseAddrPort(j.Discovery.Bootstrap.Endpoint)
	found, member := cluster.At(w, g.server.Settings.Fault, endpoint.Addr())
	if !found.Serves(member, endpoint.Port()) {
		return nil, fmt.Errorf("couldn't validate the identity of the API Server: dial tcp %s: connect: no route to host", endpoint)
	}
	block, _ := pem.Decode([]byte(member.Guest.Image.ClientCA))
	ca, err := x509.ParseCertificate(block.Bytes)
	if err == nil && !slices.Contains(j.Discovery.Bootstrap.Pins, "sha256:"+world.Hash(string(ca.RawSubjectPublicKeyInfo))) {
		err = errors.New("none of the public keys are pinned")
	}
	return member.Guest.Image, err
}

func refuseJoin(o *cluster.Objects, j joinConfig) error {
	value := func(secret, key string) string {
		data, _ := base64.StdEncoding.DecodeString(cluster.Text(o.Get(ref("secrets", system, secret)), "data", key))
		return string(data)
	}
	id, private, _ := strings.Cut(j.Discovery.Bootstrap.Token, ".")
	token := "bootstrap-token-" + id
	expires, _ := time.Parse(time.RFC3339, value(token, "expiration"))
	switch {
	case value(token, "token-secret") != private || value(token, "usage-bootstrap-signing") != "true" || expires.Before(time.Now()):
		return fmt.Errorf("could not find a JWS signature in the cluster-info ConfigMap for token ID %q", id)
	case o.Get(ref("nodes", "", j.Node.Name)) != nil:
		return fmt.Errorf("a Node with name %q already exists in the cluster", j.Node.Name)
	case j.ControlPlane == nil:
	case uploadedConfig(o).Shared == "":
		return errors.New("unable to add a new control plane instance to a cluster that doesn't have a stable controlPlaneEndpoint address")
	case value("kubeadm-certs", "key") == "":
		return errors.New(`secret "kubeadm-certs" was not found in the "kube-system" Namespace`)
	case value("kubeadm-certs", "key") != world.Hash(j.ControlPlane.Key):
		return errors.New("cipher: message authentication failed")
	}
	return nil
}

// register makes the node's objects, with the first share of the pod range that is free.
func (g *guest) register(o *cluster.Objects, j joinConfig) {
	share, err := netip.ParsePrefix(uploadedConfig(o).podRange())
	if err != nil { // the first release's lab stored no configuration
		share, _ = netip.ParsePrefix(podRangeOf(o.List(ref("nodes", "", ""))[0]))
	}
	for slices.ContainsFunc(o.List(ref("nodes", "", "")), func(node object) bool { return podRangeOf(node) == share.String() }) {
		next := share.Addr().As4()
		next[2]++
		share = netip.PrefixFrom(netip.AddrFrom4(next), share.Bits())
	}
	name := j.Node.Name
	o.Put(ref("nodes", "", name), cluster.Merge(cluster.NewKubeadmNode(name, g.Programs["kubelet"]), object{"spec": object{"podCIDRs": []any{share.String()}}}))
	o.Put(ref("pods", system, "kube-proxy-"+name), cluster.Merge(systemPod(name, object{"k8s-app": "kube-proxy"}), daemonSetPod()))
	if j.ControlPlane == nil {
		return
	}
	o.Patch(ref("nodes", "", name), object{"metadata": object{"labels": object{"node-role.kubernetes.io/control-plane": ""}}})
	for _, component := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		g.Files[root+"manifests/"+component+".yaml"] = component
		o.Put(ref("pods", system, component+"-"+name), staticPod(name, component))
	}
}

func daemonSetPod() object {
	return object{"metadata": object{"ownerReferences": []any{object{"kind": "DaemonSet", "name": "kube-proxy"}}}}
}

func staticPod(node, component string) object {
	mirror := object{"metadata": object{"annotations": object{"kubernetes.io/config.mirror": component}}}
	return cluster.Merge(systemPod(node, object{"tier": "control-plane", "component": component}), mirror)
}

// unjoin has little to do: a simulated join that fails leaves nothing behind.
func (g *guest) unjoin() {
	if g.Files[joinedFile] == "" {
		maps.DeleteFunc(g.Files, func(path, _ string) bool { return strings.HasPrefix(path, configDir) })
	}
}

func (g *guest) shareCertificates() error {
	var c struct {
		Key string `yaml:"certificateKey"`
	}
	if err := yaml.NewDecoder(bytes.NewReader(g.call.Stdin)).Decode(&c); err != nil || !regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(c.Key) {
		return errors.New("the certificate key must be 32 bytes in hexadecimal")
	}
	return g.changeCluster(func(o *cluster.Objects) {
		o.Put(ref("secrets", system, "kubeadm-certs"), object{"data": object{"key": base64.StdEncoding.EncodeToString([]byte(world.Hash(c.Key)))}})
	})
}
