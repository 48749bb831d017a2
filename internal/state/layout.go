package state

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"snowiz/internal/atomicfile"
)

// The folders inside a cluster's folder.
const (
	BuildsDir  = "builds"
	SecretsDir = "secrets" // typed secrets, a file each
	ScratchDir = "scratch" // the working folders of child processes; never backed up
)

// The files of a build, named as the installer names them.
const (
	Kubeconfig = "auth/kubeconfig"
	Password   = "auth/kubeadmin-password"
)

// BuildFile returns the name, within the cluster's folder, of a build's file.
func BuildFile(build, name string) string { return filepath.Join(BuildsDir, build, name) }

// Scratch returns the name of an empty private folder for one purpose. Whatever
// a killed run left there is removed.
func (c *Cluster) Scratch(purpose string) (string, error) {
	name := filepath.Join(ScratchDir, purpose)
	if err := os.RemoveAll(c.Path(name)); err != nil {
		return "", err
	}
	return name, os.MkdirAll(c.Path(name), 0o700)
}

// BackupFiles returns the files that are needed to resume one build, by name. If
// build is empty, it returns those of every build.
func (c *Cluster) BackupFiles(build string) (map[string][]byte, error) {
	return c.collect(build, func(string) bool { return true })
}

// CredentialFiles is BackupFiles without the facts and the user's own files.
func (c *Cluster) CredentialFiles(build string) (map[string][]byte, error) {
	return c.collect(build, func(name string) bool {
		return HasDigest(name) || strings.HasPrefix(name, BuildFile(build, "")+"/") && strings.HasSuffix(name, "/"+KnownHosts)
	})
}

func (c *Cluster) collect(build string, wanted func(name string) bool) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(os.DirFS(c.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == ScratchDir, filepath.Dir(name) == BuildsDir && build != "" && entry.Name() != build:
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.Type().IsRegular(), name == lockFile, strings.HasPrefix(name, LogFile), atomicfile.IsTemp(entry.Name()),
			filepath.Ext(name) == ".iso", filepath.Ext(name) == ".img", filepath.Ext(name) == ".log":
		case wanted(name):
			files[name], err = c.ReadFile(name)
		}
		return err
	})
	return files, err
}
