package cluster

import (
	"sync"
	"time"

	"snowiz/internal/lab/world"
)

// Quiet remembers that the controllers have found nothing to do. Until the world or the objects
// change, or a moment has passed, a read need not run them again. A lab's servers share one.
type Quiet struct {
	mu    sync.Mutex
	image string // the ID of the cluster that file belongs to
	file  *world.File[Objects]

	world   *world.World
	objects *Objects
	until   time.Time
}

// readObjects is withObjects for a use that changes nothing.
func (s *Server) readObjects(cluster *Cluster, use func(*controlPlane)) error {
	objects, err := s.currentObjects(cluster)
	if err == nil {
		use(&controlPlane{Cluster: cluster, Objects: objects, server: s})
	}
	return err
}

func (s *Server) currentObjects(cluster *Cluster) (*Objects, error) {
	q := s.Quiet
	q.mu.Lock()
	defer q.mu.Unlock()
	if id := cluster.image().ClusterID(); q.image != id {
		q.image, q.file = id, File(s.Settings.Dir, cluster.image())
	}
	before, err := q.file.Read()
	if err != nil || before == q.objects && cluster.world == q.world && time.Now().Before(q.until) {
		return before, err
	}
	if err := s.withObjects(cluster, func(*controlPlane) {}); err != nil {
		return nil, err
	}
	// If the controllers have changed anything, the next read finds other objects than these, and runs them again.
	q.world, q.objects = cluster.world, before
	q.until = time.Now().Add(min(max(s.Settings.InstallTime/1000, 10*time.Millisecond), time.Second))
	return q.file.Read()
}
