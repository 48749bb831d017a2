package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/internal/steps/snapshots"
	"snowiz/test/rig"
)

const (
	week  = 7 * 24 * time.Hour
	later = "configmaps/default/later" // an object that is made after a snapshot
)

func snapshot(r *rig.Rig, verb, name string) rig.Result {
	r.T.Helper()
	return r.Run("snapshot", verb, name, "--yes")
}

// wantSnapshots compares the list, given as "NAME=STATUS" with commas between.
func wantSnapshots(r *rig.Rig, want string) {
	r.T.Helper()
	var got []string
	for _, entry := range rig.JSON[[]snapshots.Entry](r.Run("snapshot", "list", "--output=json").Exits(0)) {
		got = append(got, entry.Name+"="+entry.Status)
	}
	if slices.Sort(got); strings.Join(got, ", ") != want {
		r.T.Errorf("the snapshots are %q, want %s", got, want)
	}
}

// killedAt runs snowiz until the lab kills it at a point.
func killedAt(r *rig.Rig, point string, args ...string) {
	r.T.Helper()
	cmd := r.Command(args...)
	cmd.Env = append(cmd.Env, "SNOWIZ_LAB_KILL="+point)
	r.Start(cmd)().Exits(-1)
}

func TestARevertTakesTheRecordsBackWithTheCluster(t *testing.T) {
	t.Parallel()
	r := installed(t, append(rig.Nodes(rig.Worker1), "login.users", "[{name: anna, admin: true}]", "registry.enabled", "true")...)
	users, authority := credentialsOf(r).Users, string(caFile(r))
	changesNothing(r, func() { r.Run("snapshot", "create", "good").Exits(3).Says("down for some minutes", "first 24 hours") })
	writes := writesDuring(r, "/qemu/", func() { snapshot(r, "create", "good").Exits(0) })
	for i, want := range []string{"/shutdown", "/shutdown", "/snapshot", "/snapshot", "/start", "/start"} {
		if len(writes) != 6 || !strings.HasSuffix(writes[i], want) {
			t.Fatalf("want both VMs shut down, then their snapshots, then their start: %q", writes)
		}
	}
	wantNodes(r, "sno w1")
	changesNothing(r, func() { snapshot(r, "create", "good").Exits(3).Says("already") })

	r.Edit(later, "{}")
	r.Answer(append(rig.Nodes(rig.Worker1, rig.Worker2), "login.users", "[{name: bea, admin: true}]", "login.removeKubeadmin", "true", "storage.size", "50GiB")...)
	r.Install("--yes").Exits(0)
	r.Run("certs", "rotate", "--yes").Exits(0)
	r.Run("upgrade", "--to=4.21", "--yes").Exits(0)
	r.Stage(func(w *world.World) { w.Pass(week) })

	// The backup alone has all that a revert needs.
	r.Check(os.RemoveAll(r.StateDir()))
	r.Run("restore", backupDir(r)).Exits(0)
	changesNothing(r, func() {
		r.Run("snapshot", "revert", "good").Exits(3).Says("lose all that has happened", "from version 4.21.28 to 4.20.33", "delete the node w2")
	})
	snapshot(r, "revert", "good").Exits(0).Says("Approved")
	wantNodes(r, "sno w1")
	has(r, "no "+later, "no "+lvmClass, "secrets/kube-system/kubeadmin")
	if now := credentialsOf(r); !slices.Equal(now.Users, users) || !r.Objects().Accepts("anna", users[0].Password) || now.User != "kubeadmin" {
		t.Errorf("the logins are those of %s and %d users, or anna's does not work", now.User, len(now.Users))
	}
	if string(caFile(r)) != authority || addressOf(r, "w2") != "" || r.Release() != "4.20.33" || r.Cluster("sno").Facts().Release.Version != "4.20.33" {
		t.Errorf("the CA, the DNS records or the version %s have not gone back", r.Cluster("sno").Facts().Release.Version)
	}
	r.WritesNothing(func() { r.Run("--non-interactive", r.Cluster("sno").Path(state.AnswersFile)).Exits(0) })
	if disks := len(rig.VMOf(r.Now(), "w1").Disks); disks != 2 {
		t.Errorf("the worker has %d disks, want the two of that time", disks)
	}

	r.Check(os.RemoveAll(r.StateDir()))
	r.Run("restore", backupDir(r)).Exits(0)
	if !slices.Equal(credentialsOf(r).Users, users) || string(caFile(r)) != authority {
		t.Error("the backup has not followed the revert")
	}
}

func TestARevertGoesOnWithoutAWorkerThatWasRemovedSince(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		answers       []string
		release, next string
	}{"openshift": {nil, "4.20.33", "4.21"}, "kubernetes": {rig.Kubernetes(), "1.34.3", "1.35"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := installed(t, append(c.answers, rig.Nodes(rig.Worker1)...)...)
			snapshot(r, "create", "good").Exits(0)
			r.Answer(rig.Nodes()...)
			r.Install("--yes").Exits(0)
			upgradeTo(r, c.next).Exits(0)
			r.Run("snapshot", "revert", "good").Exits(3).Says("without the node w1")
			snapshot(r, "revert", "good").Exits(0)
			if wantNodes(r, "sno"); r.Release() != c.release {
				t.Errorf("the cluster runs %s", r.Release())
			}
			isSettled(r)
		})
	}
}

func TestControlPlanesAreRevertedTogetherOrNotAtAll(t *testing.T) {
	t.Parallel()
	r := installed(t, rig.ThreeControlPlanes()...)
	snapshotsOfSecond := fmt.Sprint("after:proxmox:POST:/api2/json/nodes/pve1/qemu/", rig.VMOf(r.Now(), "cp2").ID, "/snapshot")
	killedAt(r, snapshotsOfSecond+"#1", "snapshot", "create", "good", "--yes")
	wantSnapshots(r, "good=unfinished")
	r.WritesNothing(func() { snapshot(r, "revert", "good").Exits(3).Says("is unfinished") })
	snapshot(r, "create", "good").Exits(0)
	wantSnapshots(r, "good=complete")
	wantNodes(r, "cp2 cp3 sno")

	r.Edit(later, "{}")
	killedAt(r, snapshotsOfSecond+"/good/rollback#1", "snapshot", "revert", "good", "--yes")
	r.WritesNothing(func() {
		for _, refused := range []rig.Result{r.Run("start"), r.Install(), snapshot(r, "create", "other"), snapshot(r, "delete", "good"), r.Run("upgrade", "--to=4.21", "--yes")} {
			refused.Exits(3).Says("snowiz snapshot revert good")
		}
	})
	snapshot(r, "revert", "good").Exits(0)
	wantNodes(r, "cp2 cp3 sno")
	has(r, "no "+later)

	r.Stage(func(w *world.World) { rig.VMOf(w, "cp3").Snapshots = nil })
	wantSnapshots(r, "good=broken")
	changesNothing(r, func() { snapshot(r, "revert", "good").Exits(3).Says("never reverted without the others") })
	snapshot(r, "delete", "good").Exits(0)
	wantSnapshots(r, "")
}

func TestSnapshotsOfOneNode(t *testing.T) {
	t.Parallel()
	original := installed(t)
	storageType := func(r *rig.Rig, kind string) {
		r.Stage(func(w *world.World) { w.Proxmox.Storage("local-lvm").Type = kind })
	}
	for name, test := range map[string]func(*rig.Rig){
		"a cluster that is off stays off": func(r *rig.Rig) {
			r.Run("stop", "--yes").Exits(0)
			if snapshot(r, "create", "good").Exits(0); r.OwnVMs()[0].Running {
				r.T.Error("the VM was started")
			}
			if list := rig.JSON[[]snapshots.Entry](r.Run("snapshot", "list", "--output=json")); len(list) != 1 || list[0].Version != "4.20.33" || list[0].Time.IsZero() {
				r.T.Errorf("the list is %+v", list)
			}
		},
		"bad names": func(r *rig.Rig) {
			changesNothing(r, func() {
				snapshot(r, "create", "../up").Exits(2).Says("letters, digits")
				snapshot(r, "revert", "none").Exits(2).Says("snowiz snapshot list")
			})
		},
		"an older token lacks the privilege": func(r *rig.Rig) {
			r.Stage(func(w *world.World) { w.Proxmox.Token.Revoke("VM.Snapshot") })
			changesNothing(r, func() {
				snapshot(r, "create", "good").Exits(3).Says("pveum role modify ROLE --append 1 --privs VM.Snapshot").Omits("acl modify")
			})
			r.Run("rebuild", "--yes").Exits(0)
		},
		"thick LVM takes none": func(r *rig.Rig) {
			storageType(r, "lvm")
			changesNothing(r, func() { snapshot(r, "create", "good").Exits(3).Says("takes no snapshot", "Move Storage") })
		},
		"ZFS goes back only to the newest": func(r *rig.Rig) {
			storageType(r, "zfspool")
			snapshot(r, "create", "older").Exits(0)
			r.Edit(later, "{}")
			snapshot(r, "create", "newer").Exits(0)
			changesNothing(r, func() {
				snapshot(r, "revert", "older").Exits(3).Says("only to the newest", "snowiz snapshot delete newer")
			})
			snapshot(r, "delete", "newer").Exits(0)
			snapshot(r, "revert", "older").Exits(0)
			has(r, "no "+later)
		},
		"LVM-thin goes back and forth": func(r *rig.Rig) {
			snapshot(r, "create", "older").Exits(0)
			r.Edit(later, "{}")
			r.Answer("storage.size", "50GiB")
			r.Install().Exits(0)
			snapshot(r, "create", "newer").Exits(0)
			snapshot(r, "revert", "older").Exits(0)
			has(r, "no "+later, "no "+lvmClass)
			snapshot(r, "revert", "newer").Exits(0)
			has(r, later, lvmClass)
			isSettled(r)
		},
		"the user's own are listed and kept": func(r *rig.Rig) {
			r.Stage(func(w *world.World) { rig.VMOf(w, "sno").TakeSnapshot("mine") })
			snapshot(r, "create", "good").Exits(0)
			wantSnapshots(r, "good=complete, mine=not made by snowiz")
			changesNothing(r, func() {
				for _, verb := range []string{"create", "revert", "delete"} {
					snapshot(r, verb, "mine").Exits(3).Says("no records")
				}
				r.Run("rebuild").Exits(3).Says("which are lost: good", "leave your own snapshot mine")
			})
			r.Run("rebuild", "--yes").Exits(0)
			wantSnapshots(r, "mine=not made by snowiz")
		},
		"damaged records are not put back": func(r *rig.Rig) {
			snapshot(r, "create", "good").Exits(0)
			r.Check(os.WriteFile(r.Cluster("sno").Path(state.SnapshotFile("good")), []byte("{}"), 0o600))
			r.WritesNothing(func() { followRestoreHint(r, snapshot(r, "revert", "good").Exits(3).Says("damaged")).Exits(0) })
			snapshot(r, "revert", "good").Exits(0)
		},
		"destroy takes them along": func(r *rig.Rig) {
			snapshot(r, "create", "good").Exits(0)
			r.Run("destroy").Exits(3).Says("good")
			if r.Run("destroy", "--yes").Exits(0); len(r.OwnVMs()) > 0 || r.Cluster("sno").Has(state.SnapshotFile("good")) {
				r.T.Error("the VM or the snapshot's credentials are left")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(original.Clone(t))
		})
	}
}

func TestDisksOnNFSAreQcow2AndTakeSnapshots(t *testing.T) {
	t.Parallel()
	for name, answers := range map[string][]string{"openshift": {"storage.size", "50GiB"}, "kubernetes": rig.Kubernetes()} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := installed(t, append(answers, "proxmox.storage", "tank")...)
			if disk := systemDiskOf(r, "sno"); !strings.HasSuffix(disk.Volume, ".qcow2") {
				t.Errorf("the disk is %s", disk.Volume)
			}
			snapshot(r, "create", "good").Exits(0)
			r.Run("rebuild", "--yes").Exits(0)
			snapshot(r, "create", "good").Exits(0)
		})
	}
}

func TestARevertBeginsAnewAfterARunHasTakenOver(t *testing.T) {
	t.Parallel()
	r := installed(t)
	snapshot(r, "create", "clean").Exits(0)
	killedAt(r, fmt.Sprintf("after:proxmox:POST:/api2/json/nodes/pve1/qemu/%d/status/start#1", r.OwnVMs()[0].ID), "snapshot", "revert", "clean", "--yes")
	r.Answer("login.users", "[{name: anna}]")
	r.Install().Exits(0)
	r.Run("status").Omits("revert is unfinished")
	snapshot(r, "revert", "clean").Exits(0)
	has(r, "no "+htpasswd)
}
