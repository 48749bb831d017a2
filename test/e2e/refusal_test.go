package e2e

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

// changesNothing fails the test if work changes the world, the state folder, the backup or the user's kubeconfig.
func changesNothing(r *rig.Rig, work func()) {
	r.T.Helper()
	files := func() map[string]string {
		found := map[string]string{}
		for _, dir := range []string{r.StateDir(), backupDir(r), filepath.Join(r.HomeDir(), ".kube")} {
			_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() && entry.Name() != "lock" && entry.Name() != state.LogFile {
					found[path] = string(contentOf(r, path))
				}
				return nil
			})
		}
		return found
	}
	before := files()
	r.WritesNothing(work)
	after := files()
	for _, path := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if before[path] != after[path] {
			r.T.Errorf("%s has changed", path)
		}
	}
}

func ownRecords(r *rig.Rig) int {
	return len(slices.DeleteFunc(slices.Clone(r.Now().Records), func(rec *world.Record) bool { return rec.Foreign }))
}

func TestRefusalsChangeNothingAndDestroyHasAWayOut(t *testing.T) {
	t.Parallel()
	base := installed(t)
	base.Run("kubeconfig", "--merge").Exits(0)
	run := func(name string, test func(*testing.T, *rig.Rig)) {
		r := base.Clone(t)
		t.Run(name, func(t *testing.T) { r.T = t; test(t, r) })
	}

	run("every reason comes at once, and a skipped VM keeps its credentials", func(t *testing.T, r *rig.Rig) {
		token := r.Now().Proxmox.Token.SecretHash
		r.Stage(func(w *world.World) { w.Proxmox.Token.SecretHash = "" })
		changesNothing(r, func() {
			r.Run("destroy", "--yes").Exits(3).Says("vm: ", "401", "nothing was changed", "only if it never will, `snowiz destroy sno --skip ", "loses the DNS records")
			r.Run("destroy", "--yes", "--skip=boot").Exits(2).Says("local-dns")
		})
		password := passwordOf(r)
		r.Run("destroy", "--yes", "--skip=vm,upload").Exits(1).Says("is not destroyed", "loses the DNS records", "Left to you", "VM 102").Omits("delete the cluster's credentials")
		if s := statusOf(r); passwordOf(r) != password || s.State != "partly destroyed" || s.Node != "Ready" || ownRecords(r) != 0 {
			t.Errorf("%d records are left, and the status is %+v", ownRecords(r), s)
		}
		r.Stage(func(w *world.World) { w.Proxmox.Token.SecretHash = token })
		r.Run("destroy", "--yes").Exits(0).Says("sno.lab.example is destroyed")
	})

	run("a refusal names a way out that works and does no harm", func(_ *testing.T, r *rig.Rig) {
		r.Stage(func(w *world.World) { w.VM(102).Config["protection"] = "1" })
		r.Run("destroy", "--yes").Exits(3).Says("is protected", "again once").Omits("--skip")
		r.Stage(func(w *world.World) { delete(w.VM(102).Config, "protection"); w.VM(102).Node = "pve2" })
		r.Run("rebuild", "--yes").Exits(3).Says("proxmox.node: pve2", "`snowiz rebuild sno --answers FILE")
		r.Install("--state-dir=other").Exits(3).Says("already runs").Omits("set node.address")
	})

	run("a VM that is not found is named before the question, and so is another install", func(_ *testing.T, r *rig.Rig) {
		r.Stage(func(w *world.World) { w.VMs = slices.DeleteFunc(w.VMs, func(vm *world.VM) bool { return !vm.Foreign }) })
		r.Run("status").Exits(0).Says("`snowiz rebuild sno").Omits("dial tcp")
		r.Run("destroy").Exits(3).Says("VM 102 was not found", "still needs the credentials")
		r.Run("rebuild").Exits(3).Says("VM 102 was not found", "make a new VM").Omits("keep the machine")
		r.Install("--state-dir=other", "--yes").Exits(0)
		changesNothing(r, func() {
			r.Run("destroy", "--yes").Exits(3).Says("another install of sno.lab.example", "`snowiz restore "+backupDir(r)).Omits("--skip")
		})
		r.Run("destroy", "--yes", "--state-dir=other").Exits(0).Omits("newer install")
		r.Run("destroy", "--yes").Exits(0).Says("This state folder's install", "newer install")
	})

	run("restore is advised where it works, and a good copy is kept", func(t *testing.T, r *rig.Rig) {
		r.Install().Exits(0) // which renews the clone's backup
		cluster, password := r.Cluster("sno"), passwordOf(r)
		build := cluster.Facts().Seal.Build
		file := cluster.Path(state.BuildFile(build, state.Password))
		r.Run("credentials").Exits(0).Says(build + ", of ")
		r.Check(os.Truncate(cluster.Path(state.AnswersFile), 300))
		r.Run("status").Exits(2).Says("`snowiz restore SOURCE")
		r.Run("restore", backupDir(r)).Exits(0)

		r.Check(os.Truncate(file, 11))
		changesNothing(r, func() {
			r.Install().Exits(3).Omits("--skip-check")
			r.Install("--skip-check=credentials").Exits(3).Says("intact in the backup")
			r.Run("status").Exits(0).Says(file + " is damaged")
		})
		r.Check(os.Truncate(filepath.Join(backupDir(r), build+"-sno", "cluster.tar"), 1000))
		if followRestoreHint(r, r.Run("credentials").Exits(1)).Exits(0).Says("beside the archive"); passwordOf(r) != password {
			t.Error("restore did not take the password from beside the archive")
		}

		r.Check(os.Remove(file))
		r.Check(os.WriteFile(filepath.Join(backupDir(r), build+"-sno", "kubeadmin-password"), []byte("AAAAA-BBBBB-CCCCC-DDDDD"), 0o600))
		r.Run("restore", backupDir(r)).Exits(1).Says("is damaged")
		r.Run("credentials").Exits(1).Says("no good copy", "the kubeconfig works").Omits("snowiz restore")
		r.Check(os.RemoveAll(backupDir(r)))
		if warned := r.Install().Exits(0).String(); strings.Count(warned, file+" is missing or damaged") != 1 {
			t.Errorf("want one warning:\n%s", warned)
		}
	})

	run("skipped records are listed, and stay on record", func(t *testing.T, r *rig.Rig) {
		key := r.Now().OPNsense.KeyHash
		r.Stage(func(w *world.World) { w.OPNsense.KeyHash = "revoked" })
		changesNothing(r, func() { r.Run("destroy", "--yes").Exits(3).Says("`snowiz destroy sno --skip local-dns") })
		keyFile := filepath.Join(r.Dir(), "secrets", "opnsense-key")
		r.Check(os.Rename(keyFile, keyFile+".away"))
		changesNothing(r, func() {
			r.Run("destroy", "--yes").Exits(2).Says("dns.local.key", "`snowiz destroy sno --skip local-dns")
		})
		done := r.Run("destroy", "--yes", "--skip=local-dns").Exits(0).Says("destroyed, with parts left")
		if left := strings.Count(done.Stdout, "  - remove "); left != 4 || ownRecords(r) != 4 || len(r.OwnVMs()) != 0 {
			t.Errorf("%d lines for %d records:\n%s", left, ownRecords(r), done)
		}
		r.Check(os.Rename(keyFile+".away", keyFile))
		r.Stage(func(w *world.World) { w.OPNsense.KeyHash = key })
		r.Run("destroy", "--yes").Exits(0).Omits("Left to you")
		if ownRecords(r) != 0 {
			t.Error("a second destroy did not remove the skipped records")
		}
	})

	run("a full disk stops destroy before it removes anything", func(_ *testing.T, r *rig.Rig) {
		r.Env = []string{"SNOWIZ_LAB_FULL=before:state:state.json#1"}
		changesNothing(r, func() { r.Run("destroy", "--yes").Exits(1).Says("removed nothing", "free some space") })
	})

	run("a conflict in one step holds up the others", func(_ *testing.T, r *rig.Rig) {
		r.Stage(func(w *world.World) { w.VM(102).Config["smbios1"] = "uuid=5d0c7a3e-41b8-4c55-9a0e-000000000102" })
		r.Answer("dns.public.address", "203.0.113.8")
		changesNothing(r, func() {
			r.Install().Exits(3).Says("changed nothing")
			r.Install("--skip=preflight").Exits(3).Says("changed nothing")
		})
	})

	run("a cluster that is off, or gone with no token at hand, is not said to run", func(_ *testing.T, r *rig.Rig) {
		r.Run("stop").Exits(0)
		r.Answer("vm.memory", "40GiB")
		changesNothing(r, func() {
			r.Install().Exits(3).Says("switched off", "`snowiz start sno", "--only vm").Omits("runs OpenShift")
		})
		r.Install("--only=vm").Exits(0).Says("was not checked").Omits("runs OpenShift")
		r.Stage(func(w *world.World) { w.VMs = slices.DeleteFunc(w.VMs, func(vm *world.VM) bool { return !vm.Foreign }) })
		r.Answer("proxmox.tokenSecret", "env:NOT_SET")
		changesNothing(r, func() {
			r.Install().Exits(3).Says("could not be checked", "`snowiz status sno").Omits("runs OpenShift")
			r.Run("status").Exits(0)
		})
	})

	run("an edited context is replaced only when confirmed, and never removed", func(t *testing.T, r *rig.Rig) {
		path := filepath.Join(r.HomeDir(), ".kube", "config")
		r.Install().Exits(0) // which renews the clone's backup
		merged := string(contentOf(r, path))
		edited := strings.Replace(merged, "https://api.sno.lab.example:6443", "https://localhost:16443", 1)
		r.Check(os.WriteFile(path, []byte(edited), 0o600))
		changesNothing(r, func() {
			r.Install().Exits(0).Says("was edited")
			r.Run("kubeconfig", "--merge").Exits(3).Says("--yes")
		})
		if r.Run("kubeconfig", "--merge", "--yes").Exits(0); string(contentOf(r, path)) != merged {
			t.Error("the confirmed merge did not replace the context")
		}
		r.Check(os.WriteFile(path, []byte(edited), 0o600))
		if r.Run("destroy", "--yes").Exits(0).Says("was edited"); string(contentOf(r, path)) != edited {
			t.Error("destroy changed the edited context")
		}
	})

	run("the demo and real clusters stay apart", func(t *testing.T, r *rig.Rig) {
		own := filepath.Join(r.Home, "own-kubeconfig")
		r.Env = []string{"KUBECONFIG=" + own}
		r.Run("kubeconfig", "--merge").Exits(0).Says(r.HomeDir())
		r.Answer("backup.dir", filepath.Join(r.Home, "backups"))
		r.Install().Exits(2).Says("backup.dir", "outside")
		r.Flags = nil
		r.Run("restore", backupDir(r)).Exits(3).Says("simulated cluster")
		if entries, _ := os.ReadDir(r.Home); len(entries) != 1 {
			t.Errorf("the home folder holds more than the lab: %v", entries)
		}
	})

	run("destroy keeps the user's files, and refused runs keep the answers", func(t *testing.T, r *rig.Rig) {
		cluster := r.Cluster("sno")
		own := []string{"manifests/app.yaml", "pki/my-ca.key", "builds/notes.txt", "linked-backup/kubeconfig"}
		own = append(own, state.BuildFile(cluster.Facts().Seal.Build, "auth/htpasswd"))
		for _, name := range own {
			r.Check(os.MkdirAll(filepath.Dir(cluster.Path(name)), 0o700))
			r.Check(os.WriteFile(cluster.Path(name), []byte("mine"), 0o600))
		}
		r.Run("destroy", "--yes").Exits(0)
		if lost := slices.DeleteFunc(own, cluster.Has); len(lost) > 0 || len(cluster.Builds()) > 0 {
			t.Errorf("destroy deleted %v, and left the builds %v", lost, cluster.Builds())
		}
		r.Answer("proxmox.tokenSecret", "00000000-0000-4000-8000-000000000000")
		changesNothing(r, func() {
			r.Install().Exits(3).Says("changed nothing")
			r.Run("rebuild", "--answers", r.AnswersPath()).Exits(3).Says("changed nothing")
		})
	})
}

func TestAKubernetesClusterThatIsOffIsNotSaidToRun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer(rig.Kubernetes()...)
	r.Install().Exits(0)
	r.Run("stop").Exits(0)
	changesNothing(r, func() { r.Install().Exits(3).Says("`snowiz start sno").Omits("runs Kubernetes") })

	// Calling off a rebuild must work while the VM is off, since start refuses until then.
	r.Run("rebuild", "--yes", "--demo-fault=upload-413").Exits(1)
	r.Install().Exits(3).Says("calls it off", "`snowiz start sno")
	r.Run("start").Exits(0)
}
