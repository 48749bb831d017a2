package e2e

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"snowiz/internal/state"
	"snowiz/test/rig"
)

func backupDir(r *rig.Rig) string { return filepath.Join(r.Dir(), "backup") }

func contentOf(r *rig.Rig, path ...string) []byte {
	r.T.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	r.Check(err)
	return data
}

// wantSealedBackupUnchanged fails the test if work changes the sealed build's backup.
func wantSealedBackupUnchanged(r *rig.Rig, work func()) {
	r.T.Helper()
	dir := filepath.Join(backupDir(r), r.Cluster("sno").Facts().Seal.Build+"-sno")
	read := func() []byte { return append(contentOf(r, dir, "cluster.tar"), contentOf(r, dir, "kubeconfig")...) }
	before := read()
	if work(); !bytes.Equal(read(), before) {
		r.T.Error("the backup was changed")
	}
}

func TestLostKeysNeverReachTheBackup(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ answers, files []string }{
		"OpenShift":  {nil, []string{state.Kubeconfig, state.Password}},
		"Kubernetes": {rig.Kubernetes(), []string{state.Kubeconfig, state.SSHKey}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Answer(append(c.answers, "registry.enabled", "true")...)
			r.Install().Exits(0)
			cluster := r.Cluster("sno")
			build := cluster.Facts().Seal.Build
			for file, damage := range map[string]func(path string, whole []byte) error{
				state.BuildFile(build, c.files[0]): func(path string, whole []byte) error { return os.Truncate(path, int64(len(whole)*3/4)) },
				state.BuildFile(build, c.files[1]): func(path string, _ []byte) error { return os.Truncate(path, 0) },
				state.SignerFile:                   func(path string, _ []byte) error { return os.RemoveAll(filepath.Dir(path)) },
			} {
				whole := contentOf(r, cluster.Path(file))
				r.Check(damage(cluster.Path(file), whole))
				wantSealedBackupUnchanged(r, func() {
					r.WritesNothing(func() {
						r.Install().Exits(3).Says(file, "snowiz restore "+backupDir(r)+" sno.lab.example")
						r.Run("certs", "rotate", "--ca").Exits(3).Says(file)
						r.Run("restore", backupDir(r)).Exits(0)
						r.Install().Exits(0)
					})
				})
				if !bytes.Equal(contentOf(r, cluster.Path(file)), whole) {
					t.Errorf("restore did not bring %s back", file)
				}
			}
		})
	}
}

func TestLostKeysWithNoBackupAreWarnedOf(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("backup.dir", "", "registry.enabled", "true")
	r.Install().Exits(0).Omits("missing")
	cluster := r.Cluster("sno")
	password := cluster.Path(state.BuildFile(cluster.Facts().Seal.Build, state.Password))
	r.Check(errors.Join(os.Remove(password), os.RemoveAll(filepath.Dir(cluster.Path(state.CAFile)))))
	r.Install().Exits(0).Says(password+" is missing", "the CA is new")
}

func TestALostKubeconfigOfKubernetesComesBackFromTheNode(t *testing.T) {
	t.Parallel()
	r := kubernetesLab(t)
	r.Answer("backup.dir", "")
	r.Install().Exits(0)
	cluster, kubeconfig := r.Cluster("sno"), r.Run("kubeconfig").Exits(0).Stdout
	r.Check(os.Remove(cluster.Path(state.BuildFile(cluster.Facts().Seal.Build, state.Kubeconfig))))
	r.Install().Exits(0).Omits("missing")
	r.Run("kubeconfig").Exits(0).Says(kubeconfig)
}

func TestAnOutdatedWorkstationCannotUndoARotation(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("registry.enabled", "true")
	r.Install().Exits(0)
	other := filepath.Join(r.Home, "laptop")
	r.Run("restore", backupDir(r), "--state-dir", other).Exits(0)
	r.Run("certs", "rotate", "--ca", "--state-dir", other).Exits(0)
	wantSealedBackupUnchanged(r, func() {
		r.WritesNothing(func() {
			r.Install().Exits(3).Says("newer CA", "snowiz restore")
			r.Run("certs", "rotate").Exits(3).Says("newer CA")
			r.Run("kubeconfig", "--merge").Exits(0).Says("newer CA")
		})
	})
	r.Run("restore", backupDir(r)).Exits(0).Says("Replaced files")
	r.WritesNothing(func() { r.Install().Exits(0) })
	if !bytes.Equal(contentOf(r, r.Cluster("sno").Path(state.SignerFile)), contentOf(r, other, "clusters", "sno", state.SignerFile)) {
		t.Error("restore kept the old CA")
	}
	r.Run("destroy", "--yes").Exits(0).Says("remove the context")
}

func TestRestoreTellsClustersOfOneNameApart(t *testing.T) {
	t.Parallel()
	r := installed(t)
	other := "--state-dir=" + filepath.Join(r.Home, "other")
	r.Answer("cluster.baseDomain", "example.net", "node.address", "192.0.2.52/24")
	r.Install(other).Exits(0)
	password := passwordOf(r)
	r.Run("restore", backupDir(r), "sno").Exits(2).Says("sno.example.net, sno.lab.example")
	r.Run("restore", backupDir(r), "sno.example.net", "--yes").Exits(3).Says("holds the cluster sno.lab.example", "--state-dir")
	r.Run("restore", backupDir(r), "sno.lab.example").Exits(0).Omits("Replaced files")
	if passwordOf(r) != password {
		t.Error("the credentials are another cluster's")
	}
}

func TestOnlyADamagedBackupThatMayBeTheNewestStopsRestore(t *testing.T) {
	t.Parallel()
	r := installed(t)
	dir := func(build string) string { return filepath.Join(backupDir(r), build+"-sno") }
	older, newer, sound := "20200101-000000-000000", "29990101-000000-000000", r.Cluster("sno").Facts().Seal.Build
	r.Check(errors.Join(os.Mkdir(dir(older), 0o700), os.WriteFile(dir(older)+"/cluster.tar", contentOf(r, dir(sound), "cluster.tar")[:700], 0o600)))
	r.Run("restore", backupDir(r), "--state-dir=one").Exits(0).Says(sound, older)
	r.Check(os.Rename(dir(older), dir(newer)))
	r.Run("restore", backupDir(r), "--state-dir=two").Exits(1).Says(newer, "may be the newest")
	r.Run("restore", dir(sound), "--state-dir=two").Exits(0)
}

func TestABackupInsideTheClustersFolderIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("backup.dir", r.Cluster("sno").Path("backup"))
	r.WritesNothing(func() { r.Install().Exits(2).Says("backup.dir", "inside the cluster's own folder") })
}

func TestARestoredStateKnowsTheMergedContext(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Run("kubeconfig", "--merge").Exits(0)
	r.Check(os.RemoveAll(r.StateDir()))
	r.Run("restore", backupDir(r)).Exits(0)
	r.Run("destroy").Exits(3).Says("remove the context sno.lab.example")

	// A file that has since been broken does not block the command.
	own := filepath.Join(r.HomeDir(), ".kube", "config")
	broken := slices.Concat(contentOf(r, own), []byte("broken: ["))
	r.Check(os.WriteFile(own, broken, 0o600))
	r.Run("destroy", "--yes").Exits(0).Says("the context sno.lab.example is left")
	if !bytes.Equal(contentOf(r, own), broken) {
		t.Error("the broken file was changed")
	}
}

func TestLostStateAndRestore(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Install("--skip", "install,tidy,final-backup").Exits(0)
	password, backups := passwordOf(r), filepath.Join(r.Dir(), "backup")

	elsewhere := "--state-dir=" + filepath.Join(r.Home, "laptop")
	r.WritesNothing(func() {
		r.Install(elsewhere, "--yes").Exits(3).Says("VM 102", "`snowiz restore "+backups+" sno.lab.example --demo="+r.Dir()+" "+elsewhere+"`").Omits("--skip-check")
		r.Install(elsewhere, "--yes", "--skip-check=lost-state,address", "--only=vm").Exits(3).Says("VM 102")
	})
	r.Run("destroy", "--yes", elsewhere).Exits(3).Says("VM 102")
	r.Run("restore", r.Home, elsewhere).Exits(1).Says("no backup")
	r.Run("restore", backups, elsewhere).Exits(0)
	r.Run("--non-interactive", filepath.Join(r.Home, "laptop", "clusters", "sno", state.AnswersFile), elsewhere).Exits(0)
	if passwordOf(r, elsewhere) != password || len(r.OwnVMs()) != 1 {
		t.Error("the restored install is not the same one")
	}

	r.Install().Exits(3).Says("changes that this state folder lacks") // the other machine finished the install
	r.Run("restore", backups).Exits(0)
	r.Run("rebuild", "--yes", elsewhere).Exits(0)
	r.WritesNothing(func() {
		r.Install().Exits(3).Says("has been rebuilt since")
		r.Run("start").Exits(3).Says("has been rebuilt since")
		r.Run("status").Exits(0).Says("has been rebuilt since")
	})
	r.Run("restore", backups).Exits(3).Says("--yes") // the first machine still has the old build
	r.Run("restore", backups, "--yes").Exits(0).Says("Replaced files")
	if passwordOf(r) != passwordOf(r, elsewhere) || statusOf(r).Node != "Ready" {
		t.Error("restore did not take the newest build")
	}
}
