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
func systemPod(c config, labels object) object {
	return object{"metadata": object{"labels": labels}, "spec": object{"nodeName": c.Node.Name}, "status": cluster.RunningSince(time.Now())}
}

// startKubelet brings the API up, with a node that has no pod network yet.
func (g *guest) startKubelet() error {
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
				labels := object{"tier": "control-plane", "component": name}
				o.Ensure(ref("pods", system, name+"-"+c.Node.Name), systemPod(c, labels))
			}
		}
	})
	if err != nil {
		return err
	}
	return g.server.Store.Update(func(w *world.World) error {
		if vm := w.VM(g.VM.ID); vm != nil && vm.Disk(g.Guest.Disk) != nil {
			vm.Disk(g.Guest.Disk).Debian = &world.Image{
				ID: g.image.ID, Release: strings.TrimPrefix(c.Version, "v"), Hostname: c.Node.Name,
				ClientCA: g.pair("ca").Cert, ServingCert: g.pair("apiserver").Cert,
			}
		}
		return nil
	})
}

// writeNetwork makes the node Ready, if the configuration serves its pod range.
func (g *guest) writeNetwork() error {
	c, err := g.config()
	content := string(g.call.Stdin)
	if err != nil || world.Hash(content) != g.arg(3) {
		return errors.Join(err, fmt.Errorf("%s was not written", g.arg(2)))
	}
	g.Files[g.arg(2)] = content
	return g.changeCluster(func(o *cluster.Objects) {
		if strings.HasPrefix(g.arg(2), "/etc/cni/net.d/") && strings.Contains(content, c.podRange()) {
			ready := cluster.Condition("Ready", true, "", "kubelet is posting ready status")
			o.Patch(ref("nodes", "", c.Node.Name), object{"status": object{"conditions": []any{ready}}})
		}
	})
}

// apiPhase makes the objects of a phase. Like kubeadm, it succeeds on one that it does not know.
func (g *guest) apiPhase(c config, phase string) error {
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
			create("configmaps", system, "kubeadm-config", "kubelet-config")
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
			o.Ensure(ref("pods", system, "kube-proxy-x7k2p"), systemPod(c, object{"k8s-app": "kube-proxy"}))
		case "addon coredns":
			create("configmaps", system, "coredns")
			create("services", system, "kube-dns")
			o.Ensure(ref("deployments.apps", system, "coredns"), object{"spec": object{"replicas": 2.0}})
		}
	})
}
