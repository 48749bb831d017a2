package cluster

import (
	"path/filepath"

	"snowiz/internal/lab/world"
)

// File returns the objects of the cluster that a node with this image belongs to.
// They are kept out of the world, since they include Secrets.
func File(dir string, image *world.Image) *world.File[Objects] {
	return world.NewFile[Objects](filepath.Join(dir, "cluster-"+image.ClusterID()+".json"))
}

// controlPlane is what a controller works on: a cluster, and its objects under their lock.
type controlPlane struct {
	*Cluster
	*Objects
	server *Server
}

// controller brings some objects up to date with the members and with other objects.
type controller func(*controlPlane) error

// controllers returns those that run before each request, in order.
func (c *Cluster) controllers() []controller {
	if c.lead.Kubeadm {
		return []controller{nodeLifecycle, registerKubeadmNodes, collectPods, restartPods, updateWorkloads, allocateClusterIPs}
	}
	return []controller{bootstrap, nodeLifecycle, openShiftKubelets, collectPods, servingCertificates, upgrade, clusterVersion, machinePools, authentication,
		catalogs, olm, lvmStorage, consumeVolumes, gitOps, virtualization, imageRegistry}
}

// withObjects runs the controllers and then use, under the lock of the cluster's objects.
func (s *Server) withObjects(cluster *Cluster, use func(*controlPlane)) error {
	return File(s.Settings.Dir, cluster.image()).Update(func(objects *Objects) error {
		c := &controlPlane{Cluster: cluster, Objects: objects, server: s}
		for _, run := range c.controllers() {
			if err := run(c); err != nil {
				return err
			}
		}
		use(c)
		return nil
	})
}

// updateGuest changes a member's guest in the world, if it still runs.
func (s *Server) updateGuest(m Member, change func(*world.Guest)) error {
	return s.Store.Update(func(w *world.World) error {
		if vm := w.VM(m.VM.ID); vm != nil && vm.Guest != nil {
			change(vm.Guest)
		}
		return nil
	})
}
