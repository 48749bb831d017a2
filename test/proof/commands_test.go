package proof

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/test/rig"
)

// commands returns what a user may run next, each with what its exit 0 claims.
// A new command joins the proof with a row here.
func commands() []move {
	changing := []move{
		command("--non-interactive ANSWERS", (*audit).clusterRuns),
		command("--non-interactive ANSWERS --yes", (*audit).clusterRuns),
		command("rebuild --yes", (*audit).clusterIsNew),
		command("destroy --yes", (*audit).clusterIsGone),
		command("destroy --yes", (*audit).clusterIsGone),
		command("stop --yes", (*audit).clusterIsOff),
		command("start", (*audit).clusterAnswers),
		command("restore BACKUP --yes", (*audit).stateIsRestored),
		command("snapshot create "+snapshotName+" --yes", (*audit).snapshotIsTaken),
		command("snapshot revert "+snapshotName+" --yes", (*audit).clusterIsReverted),
		command("upgrade --to=NEXT --yes", (*audit).clusterIsUpgraded),
	}
	return slices.Concat(changing, changing, []move{
		command("rebuild", (*audit).clusterRuns),
		command("destroy", (*audit).clusterIsGone),
		command("restore BACKUP", (*audit).stateIsRestored),
		command("snapshot revert "+snapshotName, (*audit).changedNoCluster),
		command("snapshot delete "+snapshotName+" --yes", (*audit).snapshotIsGone),
		command("snapshot list", (*audit).changedNoCluster),
		command("upgrade", (*audit).changedNoCluster),
		command("certs rotate --yes", (*audit).clusterAnswers),
		command("certs renew", (*audit).renewedOnlyWhatRuns),
		command("dns", (*audit).changedNoCluster),
		command("kubeconfig --merge", (*audit).contextIsMerged),
		command("render ANSWERS --dir=rendered", (*audit).changedNoCluster),
		command("kubeconfig", (*audit).showsKubeconfig),
		command("credentials", (*audit).showsPassword),
		command("status --output=json", (*audit).showsStatus),
		command("logs --bundle=bundle.tar.gz", (*audit).bundleIsClean),
		command("plan ANSWERS", (*audit).changedNoCluster),
		command("validate ANSWERS --output=json", (*audit).changedNoCluster),
		command("list", (*audit).changedNoCluster),
	})
}

// effect is one command's run, between what was there before it and after.
type effect struct {
	run
	before, after condition
}

func command(line string, claim func(*audit, effect)) move {
	return move{"snowiz " + line, func(a *audit) {
		_, next := a.releases()
		args := strings.Fields(strings.Replace(line, "NEXT", next, 1))
		if i := slices.Index(args, "ANSWERS"); i >= 0 {
			args[i] = a.AnswersPath()
		}
		if args[0] == restore {
			args = append(a.args(restore), args[2:]...)
		}
		before := a.condition()
		e := effect{a.run(args...), before, a.condition()}
		a.learnMadeCredentials()
		a.holdToRules(e)
		if e.Code == 0 {
			claim(a, e)
		}
		if a.T.Failed() {
			a.T.Errorf("It ended with exit %d, and said:\n%s", e.Code, e.run)
		}
		if !maps.EqualFunc(before.state, e.after.state, slices.Equal) {
			a.olderState = before.state
		}
	}}
}

// clusterAnswers requires one cluster, which is on and accepts the kubeconfig that snowiz hands out.
func (a *audit) clusterAnswers(effect) {
	if n := len(a.machines()); n > 1+len(a.Cluster(cluster).Facts().Nodes) || a.booted() == "" || !a.Finished() {
		a.T.Errorf("it claims that the cluster runs, and there are %d VMs: %s", n, describe(a.machines()...))
	} else if r := a.run("kubeconfig"); r.Code != 0 || !a.accepts([]byte(r.Stdout)) {
		a.T.Errorf("it claims that the cluster runs, which does not accept the saved kubeconfig: %s", r.Stderr)
	}
}

// clusterRuns also requires the API's name to resolve, unless the run said that it does not.
func (a *audit) clusterRuns(e effect) {
	a.clusterAnswers(e)
	if want := strings.Count(string(a.read(a.Cluster(cluster).Path(state.AnswersFile))), " address: 192.0.2.5"); len(a.machines()) != want {
		a.T.Errorf("the saved answers have %d nodes, and there are these VMs: %s", want, describe(a.machines()...))
	}
	name := "api." + cluster + "." + world.Domain
	addrs, _ := a.LookupHost(a.T.Context(), name)
	if !slices.Equal(addrs, []netip.Addr{netip.MustParseAddr(a.apiAddress())}) && !strings.Contains(e.String(), name) {
		a.T.Errorf("%s resolves to %v, and the run does not mention it", name, addrs)
	}
}

func (a *audit) clusterIsNew(e effect) {
	a.clusterRuns(e)
	for _, vm := range e.after.world.VMs {
		if build := a.buildOn(vm); build != "" && build != a.Cluster(cluster).Facts().Seal.Build {
			a.T.Errorf("VM %d still holds the old build %s", vm.ID, build)
		}
	}
}

func (a *audit) clusterIsOff(effect) {
	if len(a.systems()) > 0 {
		a.T.Error("it claims that the cluster is off, and a VM of it runs")
	}
}

// clusterIsGone requires that no cluster is left, and that the run names anything else of snowiz's that is.
func (a *audit) clusterIsGone(e effect) {
	for _, vm := range a.machines() {
		if !vm.Foreign || system(vm) != nil {
			a.T.Errorf("it claims that the cluster is destroyed, and there is %s", describe(vm))
		}
		for _, disk := range ownDisks(vm) {
			if !strings.Contains(e.String(), disk.Volume) {
				a.T.Errorf("%s is left, and the run does not mention it", disk.Volume)
			}
		}
	}
	for _, iso := range e.after.world.ISOs {
		if !iso.Foreign && !strings.Contains(e.String(), iso.Volume) {
			a.T.Errorf("%s is left, and the run does not mention it", iso.Volume)
		}
	}
	for _, r := range e.after.world.Records {
		if !r.Foreign && !strings.Contains(e.String(), r.Name()) {
			a.T.Errorf("the %s record %s is left, and the run does not mention it", r.Kind, r.Name())
		}
	}
	a.vmTakenBack = false
}

// stateIsRestored requires the cluster's folder to open, with each credential of a cluster that the backup's archives have.
func (a *audit) stateIsRestored(e effect) {
	if r := a.run("status"); r.Code != 0 {
		a.T.Errorf("after the restore, status fails: %s", r)
	}
	archives := maps.Clone(e.before.backup)
	maps.DeleteFunc(archives, func(name string, _ []byte) bool { return !strings.Contains(name, ".tar") })
	for _, c := range a.neededCredentials(e.after.world) {
		if c.isIn(archives, a.identity) && !c.isIn(a.files(a.clusterDir()), nil) {
			a.T.Errorf("the backup has %s, and the restored folder does not", c.file)
		}
	}
}

func (a *audit) changedNoCluster(e effect) {
	if changes := e.changes(); changes != nil {
		a.T.Errorf("a command that only reads changed %s", strings.Join(changes, ", "))
	}
}

func (a *audit) renewedOnlyWhatRuns(e effect) {
	if e.changes() != nil {
		a.clusterAnswers(e)
	}
}

// shows requires the text to hold a true credential of this kind, if snowiz ever made one.
func (a *audit) shows(text, file string) {
	made := slices.DeleteFunc(slices.Clone(a.credentials), func(c credential) bool { return !strings.HasSuffix(c.file, file) })
	if len(made) > 0 && !slices.ContainsFunc(made, func(c credential) bool { return strings.Contains(text, string(c.secret)) }) {
		a.T.Errorf("it succeeded without the true %s", file)
	}
}

func (a *audit) showsKubeconfig(e effect) {
	a.changedNoCluster(e)
	a.shows(e.Stdout, state.Kubeconfig)
}

func (a *audit) showsPassword(e effect) {
	a.changedNoCluster(e)
	if a.Cluster(cluster).Facts().Addons.KubeadminRemoved || !strings.Contains(e.Stdout, "kubeadmin") && a.addons {
		a.shows(e.Stdout, ".password")
	} else {
		a.shows(e.Stdout, state.Password)
	}
}

func (a *audit) contextIsMerged(e effect) { a.shows(e.after.kubeconfig, state.Kubeconfig) }

func (a *audit) showsStatus(e effect) {
	a.changedNoCluster(e)
	status := rig.JSON[steps.Status](e.Result)
	on := slices.ContainsFunc(a.machines(), func(vm *world.VM) bool { return vm.Running })
	if status.Node == "Ready" && a.booted() == "" || status.VM == "running" && !on || on && (status.VM == "stopped" || status.VM == "missing" && len(status.Nodes) < 2) {
		a.T.Errorf("the status is not true of %s", describe(a.machines()...))
	}
}

func (a *audit) bundleIsClean(e effect) {
	a.changedNoCluster(e)
	a.bundleFiles()
}

func describe(vms ...*world.VM) (text string) {
	for _, vm := range vms {
		text += fmt.Sprintf("VM %d on %s (running: %t, with a system: %t) %v\n", vm.ID, vm.Node, vm.Running, system(vm) != nil, vm.Config)
	}
	return text
}
