package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"snowiz/internal/atomicfile"
)

var buildID = regexp.MustCompile(`^\d{8}-\d{6}-[0-9a-f]{6}$`)

// Builds lists the builds in the folder. Anything else under BuildsDir is the user's,
// and so is a build's folder in which only their files are left.
func (c *Cluster) Builds() []string {
	entries, _ := os.ReadDir(c.Path(BuildsDir)) // without that folder there are none
	var ids []string
	for _, e := range entries {
		if buildID.MatchString(e.Name()) && c.hasOwn(BuildFile(e.Name(), "")) {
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
	for _, name := range []string{CAFile, SignerFile, issued, RegistryPassword, SnapshotsDir} {
		if c.Has(name) && c.hasOwn(name) {
			names = append(names, name)
		}
	}
	return names
}

// RemoveCredentials deletes snowiz's files in what Credentials lists, and the folders that this leaves empty.
func (c *Cluster) RemoveCredentials() error {
	for _, name := range c.Credentials() {
		if err := c.RemoveOwn(name); err != nil {
			return err
		}
	}
	c.unlinkKubeconfig()
	if err := c.Remove(ScratchDir); err != nil {
		return err
	}
	for _, dir := range []string{BuildsDir, filepath.Dir(CAFile), filepath.Dir(RegistryPassword)} {
		_ = syscall.Rmdir(c.Path(dir)) // fails if it holds something of the user's, or is a link
	}
	return nil
}

// RemoveOwn is Remove for a folder of credentials. The user's files in it stay, with the folders that hold them.
func (c *Cluster) RemoveOwn(name string) error {
	if err := c.updateDigests(func(d *Digests) { d.drop(name) }); err != nil || !c.Has(name) {
		return err
	}
	return c.write(name, func() error {
		own, dirs, _, err := c.contents(name)
		for _, path := range own {
			err = errors.Join(err, os.Remove(path))
		}
		for _, dir := range slices.Backward(dirs) {
			_ = syscall.Rmdir(dir) // fails if it holds something of the user's
		}
		return err
	})
}

// hasOwn reports whether RemoveOwn has work to do. An empty folder counts, since a kill may have left it.
func (c *Cluster) hasOwn(name string) bool {
	own, _, foreign, err := c.contents(name)
	return len(own) > 0 || !foreign || err != nil
}

// contents returns the paths of snowiz's files and of the folders under a name, and
// whether there are other files. It follows no link.
func (c *Cluster) contents(name string) (own, dirs []string, foreign bool, err error) {
	err = filepath.WalkDir(c.Path(name), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		switch file, _ := filepath.Rel(c.Dir, path); {
		case entry.IsDir():
			dirs = append(dirs, path)
		case file == name || isOwn(file):
			own = append(own, path)
		default:
			foreign = true
		}
		return nil
	})
	return own, dirs, foreign, err
}

// isOwn reports whether snowiz, ssh or the installer writes a file of this name.
func isOwn(name string) bool {
	for _, file := range []string{KnownHosts, NodeFile("*", KnownHosts), NodeFile("*", NodeImage), ".openshift_install*", "rendezvousIP", "agent.x86_64.iso", "boot-artifacts/agent.x86_64*"} {
		if matched, _ := filepath.Match(BuildFile("*", file), name); matched {
			return true
		}
	}
	return HasDigest(name) || atomicfile.IsTemp(filepath.Base(name))
}

// BuildOf returns the build in the name of a folder of the backup: see Facts.BackupFolder.
func BuildOf(folder string) string {
	if build := folder[:min(len(folder), len("20060102-150405-abcdef"))]; buildID.MatchString(build) {
		return build
	}
	return folder
}
