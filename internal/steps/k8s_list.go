package steps

import (
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/steps/addon/charts"
	"snowiz/internal/steps/addon/manifests"
)

// The IDs of the steps that only Kubernetes has. They are a public contract.
const (
	CloudImage     = "cloud-image"
	Keys           = "keys"
	FirstContact   = "ssh"
	Host           = "host"
	Containerd     = "containerd"
	KubeadmConfig  = "kubeadm-config"
	KubeadmCerts   = "kubeadm-certs"
	Kubeconfigs    = "kubeconfigs"
	ControlPlane   = "control-plane"
	API            = "api"
	UploadConfig   = "upload-config"
	BootstrapToken = "bootstrap-token"
	KubeProxy      = "kube-proxy"
	PodNetwork     = "pod-network"
	ClusterDNS     = "cluster-dns"
	Charts         = "charts"
	Manifests      = "manifests"
	Kubectl        = "kubectl"
)

// groupKubeadm selects all that is done on and in the node.
const groupKubeadm = "kubeadm"

// kubernetesSteps is the whole of a kubeadm install.
func (in *Install) kubernetesSteps() []engine.Step {
	if in.Answers.UsesProxmox() {
		return append([]engine.Step{
			in.keys(),
			in.cloudImage(),
			in.cloudVM(),
			in.localDNS(),
			in.publicDNS(),
			in.sealKeys(VM),
			in.backup(),
			in.boot(),
			in.firstContact(),
			in.host(FirstContact),
		}, in.kubeadmSteps()...)
	}
	localDNS := in.localDNS()
	localDNS.Needs = []string{Host} // which learns the address
	return append([]engine.Step{
		in.keys(),
		in.sealKeys(Keys),
		in.backup(),
		in.host(Backup),
		localDNS,
		in.publicDNS(),
	}, in.kubeadmSteps()...)
}

// kubeadmSteps take a prepared machine to a cluster, each needing all before it.
func (in *Install) kubeadmSteps() []engine.Step {
	steps := []engine.Step{
		in.nodeTools(),
		in.containerd(),
		in.kubeadmConfig(),
		in.kubeadmCerts(),
		in.kubeconfigs(),
		in.controlPlane(),
		in.api(),
		in.uploadConfig(),
		in.bootstrapToken(),
		in.kubeProxy(),
		in.podNetwork(),
		in.clusterDNS(),
		charts.Step(in.Cluster, Charts, "Charts", charts.ExceptDNS(in.Answers.Kubernetes.Charts), charts.WaitUntilReady),
		manifests.Step(in.Cluster, Manifests, "Manifests", in.Answers.Kubernetes.Manifests),
		in.kubectl(),
		in.tidyKubernetes(),
	}
	// Several are done when nothing is wanted of them, so with --only the one before proves nothing.
	needs := []string{Host}
	for i := range steps {
		steps[i].Needs, steps[i].Groups = slices.Clone(needs), []string{groupKubeadm}
		needs = append(needs, steps[i].ID)
	}
	return steps
}
