package debian

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/world"
)

// upgrade is `kubeadm upgrade apply VERSION` if there is a version, and otherwise `kubeadm upgrade node`.
func (g *guest) upgrade() error {
	target, own := g.arg(3), g.Programs["kubeadm"]
	var refusal error
	err := g.changeCluster(func(o *cluster.Objects) {
		text, current := cluster.Text(o.Get(kubeadmConfig()), "data", "ClusterConfiguration"), cmp.Or(uploadedConfig(o).Version, "v"+g.image.Release)
		switch {
		case target == "" && current != own:
			refusal = fmt.Errorf("this kubeadm is %s, and the cluster %s", own, current)
		case target == "":
		case minorOf(target) > minorOf(own):
			refusal = fmt.Errorf("specified version to upgrade to %q is at least one minor release higher than the kubeadm minor release", target)
		case minorOf(target) > minorOf(current)+1 || minorOf(target) < minorOf(current):
			refusal = fmt.Errorf("specified version to upgrade to %q is too high; kubeadm can upgrade only 1 minor version at a time", target)
		case g.server.Settings.Fault == world.UpgradeStalls:
			refusal = errors.New("couldn't upgrade control plane. kubeadm has tried to recover everything into the earlier state")
		default:
			o.Patch(kubeadmConfig(), object{"data": object{"ClusterConfiguration": strings.Replace(cmp.Or(text, "kubernetesVersion: "+current), current, target, 1)}})
		}
	})
	if err := cmp.Or(err, refusal); err != nil {
		return err
	}
	g.Files[root+"snowiz-upgraded"] = g.arg(2)
	if g.Files[adminFile] != "" { // it renews the certificates
		c, err := g.config()
		if delete(g.Files, adminFile); err != nil {
			return err
		}
		if err := g.kubeconfig(c, "admin"); err != nil {
			return err
		}
		g.UserConfig = false
	}
	image := *g.image
	image.Release = strings.TrimPrefix(own, "v")
	return g.become(image)
}

func minorOf(version string) (minor int) {
	_, _ = fmt.Sscanf(version, "v1.%d", &minor)
	return minor
}
