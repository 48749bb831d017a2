package state

import (
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

var buildID = regexp.MustCompile(`^\d{8}-\d{6}-[0-9a-f]{6}$`)

// Builds lists the builds in the folder. Anything else under BuildsDir is the user's.
func (c *Cluster) Builds() []string {
	entries, _ := os.ReadDir(c.Path(BuildsDir)) // without that folder there are none
	var ids []string
	for _, e := range entries {
		if buildID.MatchString(e.Name()) {
			ids = append(ids, e.Name())
		}
	}
	return ids
}

// Credentials lists the files and folders in which snowiz has put the cluster's
// keys and passwords. People keep files of their own beside them.
func (c *Cluster) Credentials() []string {
	var names []string
	for _, id := range c.Builds() {
		names = append(names, BuildFile(id, ""))
	}
	issued := filepath.Dir(LeafFile("", ""))
	for _, name := range []string{CAFile, SignerFile, issued, RegistryPassword} {
		if c.Has(name) {
			names = append(names, name)
		}
	}
	return names
}

// RemoveCredentials deletes what Credentials lists, and the folders that this leaves empty.
func (c *Cluster) RemoveCredentials() error {
	for _, name := range append(c.Credentials(), ScratchDir) {
		if err := c.Remove(name); err != nil {
			return err
		}
	}
	for _, dir := range []string{BuildsDir, filepath.Dir(CAFile), filepath.Dir(RegistryPassword)} {
		_ = syscall.Rmdir(c.Path(dir)) // fails if it holds something of the user's, or is a link
	}
	return nil
}
