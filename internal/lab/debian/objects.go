package debian

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/world"
)

const (
	system   = "kube-system"
	bindings = "rolebindings.rbac.authorization.k8s.io"
)

type object = cluster.Object

func ref(resource, namespace, name string) cluster.Ref {
	return cluster.Ref{Resource: resource, Namespace: namespace, Name: name}
}

func (g *guest) changeCluster(change func(*cluster.Objects)) error {
	if !g.Kubelet {
		return fmt.Errorf("dial tcp %s:6443: connect: connection refused", g.Guest.Address)
	}
	return cluster.File(g.server.Settings.Dir, g.image).Update(func(o *cluster.Objects) error { change(o); return nil })
}

// systemPod returns a pod that has just started on the node.
func systemPod(node string, labels object) object {
	return object{"metadata": object{"labels": labels}, "spec": object{"nodeName": node}, "status": cluster.RunningSince(time.Now())}
}

// startKubelet brings the API up, with a node that has no pod network yet.
func (g *guest) startKubelet() error {
	if g.Kubelet && g.Files[kubeletCfg] != "" && g.image.Hostname != "" && (g.Files[joinedFile] != "" || g.Finalized) { // a restart
		return g.changeCluster(func(o *cluster.Objects) {
			o.Patch(ref("nodes", "", g.image.Hostname), object{"status": object{"nodeInfo": object{"kubeletVersion": g.Programs["kubelet"]}}})
		})
	}
	c, err := g.config()
	if err != nil {
		return err
	}
	if g.Kubelet = g.Containerd && g.Programs["kubelet"] != "" && g.Files[kubeletCfg] != "" && g.Files[root+"kubelet.conf"] != ""; !g.Kubelet {
		return errors.New("the kubelet does not stay up")
	}
	err = g.changeCluster(func(o *cluster.Objects) {
		for _, name := range []string{"default", system, "kube-public"} {
			o.Ensure(ref("namespaces", "", name), object{})
		}
		node := cluster.NewKubeadmNode(c.Node.Name, c.Version)
		o.Ensure(ref("nodes", "", c.Node.Name), cluster.Merge(node, object{"spec": object{"podCIDRs": []any{c.podRange()}}}))
		for path := range g.Files {
			if file, static := strings.CutPrefix(path, root+"manifests/"); static {
				name := strings.TrimSuffix(file, ".yaml")
				o.Ensure(ref("pods", system, name+"-"+c.Node.Name), staticPod(c.Node.Name, name))
			}
		}
	})
	if err != nil {
		return err
	}
	return g.become(world.Image{Release: strings.TrimPrefix(c.Version, "v"), Hostname: c.Node.Name, ClientCA: g.pair("ca").Cert, ServingCert: g.pair("apiserver").Cert})
}

// become tells the world which node runs on the guest's disk.
func (g *guest) become(image world.Image) error {
	image.ID, image.APIAddress = g.image.ID, g.Shared
	g.image = &image
	return g.server.Store.Update(func(w *world.World) error {
		if vm := w.VM(g.VM.ID); vm != nil && vm.Disk(g.Guest.Disk) != nil {
			vm.Disk(g.Guest.Disk).Debian = &image
		}
		return nil
	})
}

// writeNetwork makes the node Ready, if the configuration serves its pod range.
func (g *guest) writeNetwork() error {
	content, node := string(g.call.Stdin), ref("nodes", "", g.image.Hostname)
	if world.Hash(content) != g.arg(3) {
		return fmt.Errorf("%s was not written", g.arg(2))
	}
	g.Files[g.arg(2)] = content
	return g.changeCluster(func(o *cluster.Objects) {
		if strings.HasPrefix(g.arg(2), "/etc/cni/net.d/") && podRangeOf(o.Get(node)) != "" && strings.Contains(content, podRangeOf(o.Get(node))) {
			ready := cluster.Condition("Ready", true, "", "kubelet is posting ready status")
			o.Patch(node, object{"status": object{"conditions": []any{ready}}})
		}
	})
}

// apiPhase makes the objects of a phase. Like kubeadm, it succeeds on one that it does not know.
func (g *guest) apiPhase(c config, phase string) error {
	if server := c.server(); server != g.Guest.Address.String() && server != g.Shared.String() {
		return fmt.Errorf("dial tcp %s:6443: connect: no route to host", server)
	}
	return g.changeCluster(func(o *cluster.Objects) {
		create := func(resource, namespace string, names ...string) {
			for _, name := range names {
				o.Ensure(ref(resource, namespace, name), object{})
			}
		}
		switch phase {
		case "mark-control-plane":
			o.Patch(ref("nodes", "", c.Node.Name), object{"metadata": object{"labels": object{"node-role.kubernetes.io/control-plane": ""}}})
		case "upload-config all":
			create("configmaps", system, "kubelet-config")
			o.Patch(kubeadmConfig(), object{"data": object{"ClusterConfiguration": fmt.Sprintf("controlPlaneEndpoint: %q\nkubernetesVersion: %s\nnetworking: {podSubnet: %q}\n", c.Shared, c.Version, c.Networking.Pods)}})
			create(bindings, system, "kubeadm:nodes-kubeadm-config", "kubeadm:kubelet-config")
		case "bootstrap-token":
			g.printLine("[bootstrap-token] Using token: %s", c.Tokens[0].Token)
			id, _, _ := strings.Cut(c.Tokens[0].Token, ".")
			create("secrets", system, "bootstrap-token-"+id)
			create("cluster"+bindings, "", "kubeadm:kubelet-bootstrap", "kubeadm:node-autoapprove-bootstrap", "kubeadm:node-autoapprove-certificate-rotation")
			create(bindings, "kube-public", "kubeadm:bootstrap-signer-clusterinfo")
			o.Patch(ref("configmaps", "kube-public", "cluster-info"), object{"data": object{"jws-kubeconfig-" + id: "signature"}})
		case "addon kube-proxy":
			create("configmaps", system, "kube-proxy")
			create("cluster"+bindings, "", "kubeadm:node-proxier")
			create("daemonsets.apps", system, "kube-proxy")
			o.Ensure(ref("pods", system, "kube-proxy-x7k2p"), cluster.Merge(systemPod(c.Node.Name, object{"k8s-app": "kube-proxy"}), daemonSetPod()))
		case "addon coredns":
			create("configmaps", system, "coredns")
			create("services", system, "kube-dns")
			o.Ensure(ref("deployments.apps", system, "coredns"), object{"spec": object{"replicas": 2.0}})
		}
	})
}
