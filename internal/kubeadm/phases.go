package kubeadm

import (
	"slices"
	"strings"
)

// Paths on the node.
const (
	ConfigFile = configDir + configName
	AdminFile  = root + "admin.conf"
	BridgeFile = "/etc/cni/net.d/10-snowiz.conflist"

	configName = "kubeadm.yaml"
	root       = "/etc/kubernetes/"
	configDir  = root + "snowiz/"
	pkiDir     = root + "pki/"
)

// Phase is a phase of `kubeadm init`, and the files that it must leave.
type Phase struct {
	Name  string
	Files []string
}

// Names returns the names of phases.
func Names(phases []Phase) []string {
	names := make([]string, len(phases))
	for i, p := range phases {
		names[i] = p.Name
	}
	return names
}

func (r Report) missesFiles(p Phase) bool {
	return slices.ContainsFunc(p.Files, func(file string) bool { return !r.Has(file) })
}

func (r Report) withMissingFiles(phases ...Phase) []Phase {
	return slices.DeleteFunc(phases, func(p Phase) bool { return !r.missesFiles(p) })
}

// CertificateWork returns the phases whose certificate is missing, was not
// signed by its CA or, for the API server, lacks one of the names.
func (r Report) CertificateWork(apiNames []string) []Phase {
	var work []Phase
	redone := map[string]bool{}
	for _, c := range []struct{ file, signer string }{
		{"ca", ""}, {"apiserver", "ca"}, {"apiserver-kubelet-client", "ca"},
		{"front-proxy-ca", ""}, {"front-proxy-client", "front-proxy-ca"},
		{"etcd/ca", ""}, {"etcd/server", "etcd/ca"}, {"etcd/peer", "etcd/ca"},
		{"etcd/healthcheck-client", "etcd/ca"}, {"apiserver-etcd-client", "etcd/ca"},
	} {
		phase := Phase{"certs " + strings.ReplaceAll(c.file, "/", "-"), []string{pkiDir + c.file + ".crt", pkiDir + c.file + ".key"}}
		certificate := r.certificates[phase.Files[0]]
		good := certificate != nil && !r.missesFiles(phase)
		if good && c.signer != "" {
			good = !redone[c.signer] && certificate.CheckSignatureFrom(r.certificates[pkiDir+c.signer+".crt"]) == nil
		}
		if good && c.file == "apiserver" {
			good = !slices.ContainsFunc(apiNames, func(name string) bool { return certificate.VerifyHostname(name) != nil })
		}
		if !good {
			redone[c.file] = true
			work = append(work, phase)
		}
	}
	return append(work, r.withMissingFiles(Phase{"certs sa", []string{pkiDir + "sa.key", pkiDir + "sa.pub"}})...)
}

// HasCA reports whether the node still holds the CA of a kubeconfig, and its key.
func (r Report) HasCA(a Access) bool {
	return a.CA.Equal(r.certificates[pkiDir+"ca.crt"]) && r.Has(pkiDir+"ca.key")
}

// KubeconfigWork returns the phases whose kubeconfig is missing.
func (r Report) KubeconfigWork() []Phase {
	var phases []Phase
	for _, name := range []string{"admin", "super-admin", "kubelet", "controller-manager", "scheduler"} {
		phases = append(phases, Phase{"kubeconfig " + name, []string{root + name + ".conf"}})
	}
	return r.withMissingFiles(phases...)
}

// ControlPlaneWork returns the phases whose static pod or kubelet settings are missing.
func (r Report) ControlPlaneWork() []Phase {
	phases := []Phase{{"etcd local", []string{root + "manifests/etcd.yaml"}}}
	for _, name := range []string{"apiserver", "controller-manager", "scheduler"} {
		phases = append(phases, Phase{"control-plane " + name, []string{root + "manifests/kube-" + name + ".yaml"}})
	}
	return r.withMissingFiles(append(phases, Phase{"kubelet-start", []string{"/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env"}})...)
}
