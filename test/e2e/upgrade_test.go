package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/mirror"
	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	stepscluster "snowiz/internal/steps/cluster"
	"snowiz/test/rig"
)

const (
	clusterVersion   = "clusterversions.config.openshift.io//version"
	acknowledgements = "configmaps/openshift-config/admin-acks"
)

func upgradeTo(r *rig.Rig, version string, flags ...string) rig.Result {
	r.T.Helper()
	return r.Run(append([]string{"upgrade", "--to=" + version, "--yes"}, flags...)...)
}

// wantRelease requires that the cluster runs a release, that the records say so, and that nothing was forced.
func wantRelease(r *rig.Rig, release, answer string) {
	r.T.Helper()
	facts, saved := r.Cluster("sno").Facts(), string(contentOf(r, r.Cluster("sno").Path(state.AnswersFile)))
	if r.Release() != release || facts.Release.Version != release || facts.Upgrade != nil || !strings.Contains(strings.ReplaceAll(saved, `"`, ""), "version: "+answer+"\n") {
		r.T.Errorf("the cluster runs %s, the facts say %s with the upgrade %v, want %s; the saved answers are:\n%s", r.Release(), facts.Release.Version, facts.Upgrade, release, saved)
	}
	if slices.ContainsFunc(r.Objects().Upgrades, func(u cluster.Upgrade) bool { return u.Forced || !u.WorkersDone }) {
		r.T.Errorf("an upgrade was forced, or has not reached the workers: %+v", r.Objects().Upgrades)
	}
}

// upgradeWithOC asks for a release as oc does, and waits for it. The lab's cluster moves on only while it is looked at.
func upgradeWithOC(r *rig.Rig, release string) {
	r.T.Helper()
	r.Edit(clusterVersion, fmt.Sprintf(`{"spec": {"desiredUpdate": {"version": %q, "image": %q}}}`, release, mirror.ReleaseImage(release)))
	r.Await("the upgrade", func() bool { return statusOf(r).Version == release && r.Release() == release })
}

// offered returns the releases that `upgrade` lists, each with a ! if it has a known risk.
func offered(r *rig.Rig) string {
	r.T.Helper()
	var list []string
	for _, u := range rig.JSON[stepscluster.Offer](r.Run("upgrade", "--output=json").Exits(0)).Updates {
		list = append(list, u.Version+strings.Repeat("!", min(1, len(u.Risks))))
	}
	return strings.Join(list, " ")
}

func TestUpgradingOpenShift(t *testing.T) {
	t.Parallel()
	original := installed(t, append(rig.Nodes(rig.Worker1), "cluster.version", "4.20.30")...)
	for name, test := range map[string]func(*rig.Rig){
		"a patch release": func(r *rig.Rig) {
			changesNothing(r, func() {
				if list := offered(r); list != "4.20.33 4.20.32! 4.20.31" {
					r.T.Errorf("the offer is %s", list)
				}
				r.Run("upgrade").Exits(0).Says("SlowKernelBoot", "--to 4.21")
				r.Run("upgrade", "--to=4.20.32").Exits(3).Says("not recommended", "SlowKernelBoot")
			})
			// With some time to it, the API goes away twice, and the workers come last.
			upgradeTo(r, "4.20", "--demo-time=3s").Exits(0)
			wantRelease(r, "4.20.33", "4.20.33")
			if clients, _ := filepath.Glob(filepath.Join(r.CacheDir(), "tools", "*4.20.33*", "oc")); len(clients) != 1 {
				r.T.Errorf("the cache has these of the new oc: %q", clients)
			}
			r.WritesNothing(func() {
				upgradeTo(r, "4.20.33").Exits(0)
				r.Install().Exits(0).Says("4.20.30", "4.20.33")
				r.Run("rebuild").Exits(3).Says("install OpenShift 4.20.33")
			})
			wantRelease(r, "4.20.33", "4.20.33")
		},
		"the next minor, after an acknowledgement and a snapshot": func(r *rig.Rig) {
			r.Run("upgrade", "--to=4.21").Exits(3).Says("ack-4.20-sigstore-in-4.21", "Sigstore signatures")
			if channel := cluster.Text(r.Object(clusterVersion), "spec", "channel"); channel != "stable-4.20" || r.Object(acknowledgements)["data"] != nil {
				r.T.Errorf("without consent, the channel became %s or something was acknowledged", channel)
			}
			upgradeTo(r, "4.21", "--snapshot=before").Exits(0)
			wantRelease(r, "4.21.28", "4.21.28")
			if given := fmt.Sprint(r.Object(acknowledgements)["data"]); given != "map[ack-4.20-sigstore-in-4.21:true]" {
				r.T.Errorf("the acknowledgements are %s", given)
			}
			snapshot(r, "revert", "before").Exits(0)
			wantRelease(r, "4.20.30", "4.20.30")
		},
		"no downgrade and no skipped minor": func(r *rig.Rig) {
			changesNothing(r, func() {
				for version, says := range map[string]string{"4.20.29": "cannot be downgraded", "4.19": "cannot be downgraded", "4.22": "cannot skip a minor", "4.20.99": "does not offer"} {
					upgradeTo(r, version).Exits(3).Says(says)
				}
				upgradeTo(r, "soon").Exits(2).Says("is no version")
			})
		},
		"a changed answer points to the command": func(r *rig.Rig) {
			r.Answer("cluster.version", "4.21")
			refuses(r, "--yes", "`snowiz upgrade sno --to 4.21")
		},
		"an operator blocks the next minor, and no patch release": func(r *rig.Rig) {
			r.Edit(csvs+"default/old.v1", `{"metadata": {"annotations": {"olm.properties": "[{\"type\": \"olm.maxOpenShiftVersion\", \"value\": \"4.20\"}]"}}}`)
			changesNothing(r, func() { upgradeTo(r, "4.21").Exits(3).Says("Upgradeable=False", "default/old.v1") })
			upgradeTo(r, "4.20.31").Exits(0)
		},
		"an unhealthy cluster": func(r *rig.Rig) {
			r.Edit("machineconfigpools.machineconfiguration.openshift.io//worker", `{"spec": {"paused": true}}`)
			changesNothing(r, func() { upgradeTo(r, "4.20").Exits(3).Says("the pool worker is paused") })
			r.Stage(func(w *world.World) { node.Stop(rig.VMOf(w, "w1"), rig.VMOf(w, "w1").Guest.Born) })
			changesNothing(r, func() { upgradeTo(r, "4.20").Exits(3).Says("not Ready: w1") })
		},
		"a refused release is withdrawn": func(r *rig.Rig) {
			upgradeTo(r, "4.20", "--demo-fault=release-refused").Says("cannot be verified", "never forces").Omits("no progress").Exits(3)
			if wantRelease(r, "4.20.30", "4.20.30"); cluster.Text(r.Object(clusterVersion), "spec", "desiredUpdate", "version") != "" {
				r.T.Error("the cluster is still asked for the release")
			}
		},
		"it is followed again after a stall": func(r *rig.Rig) {
			upgradeTo(r, "4.20", "--demo-fault=upgrade-stalls", "--stall-timeout=500ms").Exits(1).Says("network is degraded", "`snowiz upgrade sno --to 4.20.33")
			r.Flags = append(r.Flags, "--demo-fault=upgrade-stalls")
			r.WritesNothing(func() {
				upgradeTo(r, "4.20.31").Exits(3).Says("is being upgraded to 4.20.33")
				snapshot(r, "create", "midway").Exits(3).Says("unfinished")
				if s := rig.JSON[steps.Status](r.Run("status", "--check", "--output=json").Exits(3).Says("network is degraded")); s.Version != "4.20.30" {
					r.T.Errorf("the status gives the version %s", s.Version)
				}
			})
			r.Run("upgrade", "--to=4.20.33", "--demo-fault=").Exits(0)
			wantRelease(r, "4.20.33", "4.20.33")
		},
		"one that was left is overtaken by another": func(r *rig.Rig) {
			killedAt(r, "after:cluster:PATCH:/apis/config.openshift.io/v1/clusterversions/version#1", "upgrade", "--to=4.20.31", "--yes")
			upgradeWithOC(r, "4.20.33")
			snapshot(r, "create", "good").Exits(3).Says("--to 4.20.31")
			r.WritesNothing(func() { upgradeTo(r, "4.20.31").Exits(0) })
			wantRelease(r, "4.20.33", "4.20.33")
		},
		"one that was made with oc is noticed": func(r *rig.Rig) {
			upgradeWithOC(r, "4.20.33")
			r.Install().Exits(0).Says("runs 4.20.33 now")
			wantRelease(r, "4.20.33", "4.20.33")
			r.Check(os.RemoveAll(r.StateDir()))
			r.Run("restore", backupDir(r)).Exits(0)
			wantRelease(r, "4.20.33", "4.20.33")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(original.Clone(t))
		})
	}
}

func TestUpgradingOKD(t *testing.T) {
	t.Parallel()
	r := installed(t, "cluster.distribution", "okd", "cluster.pullSecret", "")
	upgradeTo(r, "4.21").Exits(0)
	wantRelease(r, "4.21.0-okd-scos.11", "4.21")
	r.WritesNothing(func() { r.Install().Exits(0) })
}

func TestUpgradingKubernetesANodeAtATime(t *testing.T) {
	t.Parallel()
	r := installed(t, rig.ThreeKubernetesControlPlanes(rig.Worker1)...)
	next, _, _ := strings.Cut(strings.ReplaceAll(offered(r), "!", ""), " ")
	if !strings.HasPrefix(next, "1.35.") {
		t.Fatalf("the newest release on offer is %q", next)
	}
	changesNothing(r, func() {
		upgradeTo(r, "1.36").Exits(3).Says("cannot skip a minor")
		upgradeTo(r, "1.33").Exits(3).Says("cannot be downgraded")
		r.Run("upgrade", "--to=1.35").Exits(3).Says("one node at a time")
	})
	upgradeTo(r, "1.35", "--demo-fault=upgrade-stalls").Exits(1).Says("couldn't upgrade control plane", "then carries on")
	r.Run("status", "--check").Exits(3).Says("An upgrade is unfinished")
	// Each node is cordoned and uncordoned before the next.
	var order []string
	for _, write := range writesDuring(r, "PATCH /api/v1/nodes/", func() { r.Run("upgrade", "--to=1.35").Exits(0) }) {
		order = append(order, strings.TrimSuffix(filepath.Base(write), ".lab.example"))
	}
	if got := strings.Join(order, " "); got != "sno sno cp2 cp2 cp3 cp3 w1 w1" {
		t.Errorf("the nodes were changed in the order %s", got)
	}
	wantRelease(r, next, "1.35")
	wantNodes(r, "cp2 cp3 sno w1")
	r.WritesNothing(func() { r.Install().Exits(0).Says("1.34", next) })

	r.Answer(rig.ThreeKubernetesControlPlanes(rig.Worker1, rig.Worker2)...)
	r.Install().Exits(0)
	wantNodes(r, "cp2 cp3 sno w1 w2")
	wantRelease(r, next, "1.35")
}
