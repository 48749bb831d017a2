package kubeadm

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/secret"
)

// Settings is all that goes into kubeadm's configuration.
type Settings struct {
	ClusterName, NodeName string
	Version               string // exact, with no "v"
	Address               netip.Addr
	APIName               string // a further name of the API server
	// Endpoint is the controlPlaneEndpoint, without which no second control plane can join. It may be unset.
	Endpoint        netip.Addr
	Pods, Services  []netip.Prefix
	HostPrefix      int // of each node's IPv4 pod range; 0 is Kubernetes' default
	DNSDomain       string
	ImageRepository string
	SystemdCgroup   bool
	OwnDNS          bool // something else stands in for CoreDNS
	Token           secret.Value

	Documents []byte            // the user's, merged over the generated ones
	Patches   map[string][]byte // by file name
}

// Config is kubeadm's configuration and patches. It holds the bootstrap token.
type Config struct {
	APIPort        int
	APINames       []string // what the API server's certificate must name
	OwnProxy       bool     // the user's documents turn kube-proxy off
	OwnDNS         bool     // they, or the settings, turn CoreDNS off
	AllowsCgroupV1 bool     // they let the kubelet run on cgroup v1

	files     map[string][]byte // by name within configDir
	documents []mapping
}

const (
	kubeadmAPI  = "kubeadm.k8s.io/v1beta4"
	kindInit    = "InitConfiguration"
	kindCluster = "ClusterConfiguration"

	defaultAPIPort = 6443
)

// patchName is how kubeadm wants a patch named. It ignores other files.
var patchName = regexp.MustCompile(`^(etcd|kube-apiserver|kube-controller-manager|kube-scheduler|kubeletconfiguration|kubeproxydaemonset|corednsdeployment)[^+]*(\+(strategic|merge|json))?\.(json|yaml)$`)

// Render makes the configuration. It fails only on the user's documents and patches.
func (s Settings) Render() (Config, error) {
	documents, err := mergeDocuments(s.documents(), s.Documents)
	if err != nil {
		return Config{}, fmt.Errorf("kubernetes.config: %w", err)
	}
	text, err := yaml.Dump(documents, yaml.WithAllDocuments())
	if err != nil {
		return Config{}, fmt.Errorf("kubernetes.config: %w", err)
	}
	cluster := documents[1]
	c := Config{
		APINames:       []string{s.Address.String()},
		OwnProxy:       lookUp(cluster, "proxy.disabled") == true,
		OwnDNS:         lookUp(cluster, "dns.disabled") == true,
		AllowsCgroupV1: lookUp(documents[2], "failCgroupV1") == false,
		files:          map[string][]byte{configName: text},
		documents:      documents,
	}
	port, _ := lookUp(documents[0], "localAPIEndpoint.bindPort").(int)
	c.APIPort = cmp.Or(port, defaultAPIPort)
	names, _ := lookUp(cluster, "apiServer.certSANs").([]any)
	for _, name := range names {
		c.APINames = append(c.APINames, fmt.Sprint(name))
	}
	for name, patch := range s.Patches {
		if !patchName.MatchString(name) {
			return c, fmt.Errorf("kubernetes.patches: kubeadm would ignore %q; name it TARGET[SUFFIX][+strategic|+merge|+json].yaml, as in kube-apiserver+merge.yaml", name)
		}
		c.files["patches/"+name] = patch
	}
	return c, nil
}

func (s Settings) documents() []mapping {
	cluster := mapping{
		"apiVersion": kubeadmAPI, "kind": kindCluster,
		"clusterName": s.ClusterName, "kubernetesVersion": "v" + s.Version,
		"networking": mapping{"podSubnet": commas(s.Pods), "serviceSubnet": commas(s.Services), "dnsDomain": s.DNSDomain},
		"apiServer":  mapping{"certSANs": []any{s.APIName}},
	}
	if s.Endpoint.IsValid() {
		// Given no port, kubeadm takes the API server's, which the user's documents may change.
		cluster["controlPlaneEndpoint"] = s.Endpoint.String()
	}
	if s.ImageRepository != "" {
		cluster["imageRepository"] = s.ImageRepository
	}
	if s.OwnDNS {
		cluster["dns"] = mapping{"disabled": true} // which `kubeadm upgrade` respects too
	}
	if s.HostPrefix != 0 && len(s.Pods) > 0 && s.Pods[0].Addr().Is4() {
		flag := "node-cidr-mask-size"
		if len(s.Pods) > 1 {
			flag += "-ipv4"
		}
		cluster["controllerManager"] = mapping{"extraArgs": []any{mapping{"name": flag, "value": strconv.Itoa(s.HostPrefix)}}}
	}
	driver := "cgroupfs"
	if s.SystemdCgroup {
		driver = "systemd"
	}
	return []mapping{
		{
			"apiVersion": kubeadmAPI, "kind": kindInit,
			"bootstrapTokens":  []any{mapping{"token": s.Token.Reveal(), "description": "made by snowiz"}},
			"localAPIEndpoint": mapping{"advertiseAddress": s.Address.String()},
			"nodeRegistration": mapping{
				"name": s.NodeName, "criSocket": "unix:///run/containerd/containerd.sock",
				"taints":           []any{}, // the only node must take workloads
				"kubeletExtraArgs": []any{mapping{"name": "node-ip", "value": s.Address.String()}},
			},
			"patches": mapping{"directory": configDir + "patches"},
		},
		cluster,
		{"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "cgroupDriver": driver},
		{"apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration"},
	}
}

func commas(ranges []netip.Prefix) string {
	texts := make([]string, len(ranges))
	for i, r := range ranges {
		texts[i] = r.String()
	}
	return strings.Join(texts, ",")
}

// Configured reports whether the node has this configuration, and no other patch.
func (r Report) Configured(c Config) bool {
	for path := range r.files {
		if name, ours := strings.CutPrefix(path, configDir); ours && c.files[name] == nil {
			return false
		}
	}
	for name, content := range c.files {
		if len(content) > 0 && !r.Holds(configDir+name, content) {
			return false
		}
	}
	return true
}
