package state

import (
	"os"
	"strings"
)

// KubeconfigLink leads to the kubeconfig of whichever build runs, so that its path outlives a rebuild.
const KubeconfigLink = "kubeconfig"

// LinkKubeconfig points the link at a file of the folder. A file of the user's under that name stays.
// The link is only a convenience, so a failure to make it is no error.
func (c *Cluster) LinkKubeconfig(file string) {
	if c.lock != nil && c.Has(file) && c.KubeconfigPath(file) != c.Path(KubeconfigLink) {
		c.unlinkKubeconfig()
		_ = os.Symlink(file, c.Path(KubeconfigLink))
	}
}

func (c *Cluster) unlinkKubeconfig() {
	if target, _ := os.Readlink(c.Path(KubeconfigLink)); strings.HasPrefix(target, BuildsDir+"/") {
		_ = os.Remove(c.Path(KubeconfigLink))
	}
}

// KubeconfigPath returns the link's path if that leads to the file, and otherwise the file's own.
func (c *Cluster) KubeconfigPath(file string) string {
	if target, _ := os.Readlink(c.Path(KubeconfigLink)); target == file {
		return c.Path(KubeconfigLink)
	}
	return c.Path(file)
}
