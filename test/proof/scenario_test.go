package proof

import (
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"snowiz/internal/lab/world"
	"snowiz/internal/steps/stepid"
	"snowiz/test/rig"
)

// The commands that are interrupted.
const (
	install = "install"
	rebuild = "rebuild"
	destroy = "destroy"
	restore = "restore"
	stop    = "stop"
	start   = "start"
	// change is an install after the answers have dropped some add-ons, and asked more of others.
	change = "change"
	// remove is an install after the worker is no longer in the answers.
	remove   = "remove"
	snapshot = "snapshot"
	// revert goes back to a snapshot after which a worker was added and the cluster upgraded.
	revert  = "revert"
	upgrade = "upgrade"
)

const (
	snapshotName = "good"
	// laterObject is made after the snapshot.
	laterObject = "configmaps/default/later"
)

// setup is the world and the answers that a command starts from.
type setup struct {
	name    string
	answers []string
	// later lists the commands that are interrupted besides the install.
	later []string
	// disks is how many disks of snowiz's the VM has in the end.
	disks int
	// borrows adds things of the user's for snowiz to change, and to give back.
	borrows bool
	// from, if set, is the first step whose points are tried. The earlier ones are those of another setup.
	from string
	// only, if set, lists all the steps whose points are tried.
	only []string
	// local and public, if set, take the place of the lab's usual DNS providers.
	local, public string
	// registry and addons say what more the cluster must have in the end.
	registry, addons bool
	// kubernetes has kubeadm make the cluster, in a Debian VM.
	kubernetes bool
	// further gives the last number of each further node's address, by its name.
	further map[string]int
}

func setups() []setup {
	all, worker := []string{rebuild, destroy, restore, stop, start}, map[string]int{"w1": 53}
	return []setup{
		{name: "new-vm", later: all, disks: 2},
		{name: "existing-vm", later: []string{rebuild, destroy}, answers: []string{"vm.existing", "spare"}, disks: 1, borrows: true},
		{name: "registry", answers: []string{"registry.enabled", "true"}, disks: 3, from: stepid.CA, registry: true},
		{name: "addons", disks: 3, from: stepid.StorageDisk, addons: true, answers: []string{
			"storage.size", "50GiB", "login.users", "[{name: anna, admin: true}]", "login.removeKubeadmin", "true", "operators", "[{name: kubevirt-hyperconverged}]",
		}, later: []string{change}},
		{name: "pihole", local: "pihole", public: "cloudflare", answers: rig.ACME(), disks: 2, later: []string{destroy},
			only: []string{stepid.LocalDNS, stepid.PublicDNS, stepid.ACME, stepid.TLS}},
		{name: "adguard", local: "adguard", public: "rfc2136", disks: 2, later: []string{destroy}, only: []string{stepid.LocalDNS, stepid.PublicDNS}},
		{name: "kubernetes", later: all, answers: rig.Kubernetes(), disks: 3, kubernetes: true},
		{name: "worker", later: []string{remove, snapshot, revert, upgrade, destroy}, answers: rig.Nodes(rig.Worker1), disks: 2, further: worker},
		{name: "kubernetes-worker", later: []string{remove, upgrade}, answers: append(rig.Kubernetes(), rig.Nodes(rig.Worker1)...), disks: 3, kubernetes: true, further: worker},
		{name: "three", answers: rig.ThreeControlPlanes(), disks: 2, further: map[string]int{"cp2": 51, "cp3": 52}},
	}
}

const ownKubeconfig = `apiVersion: v1
kind: Config
current-context: work
clusters: [{name: work, cluster: {server: "https://work.example"}}]
users: [{name: work, user: {token: the-users-own}}]
contexts: [{name: work, context: {cluster: work, user: work}}]
`

// scenario is one command in one setup.
type scenario struct {
	setup
	command string
}

func scenarios() (all []scenario) {
	for _, set := range setups() {
		for _, command := range append([]string{install}, set.later...) {
			all = append(all, scenario{set, command})
		}
	}
	return all
}

func (sc scenario) String() string { return sc.command + "/" + sc.name }

// partial reports whether only some steps are tried, since the others are as in the first setup.
func (set setup) partial() bool { return set.from != "" || set.only != nil || set.further != nil }

func (set setup) threeControlPlanes() bool { return set.further["cp2"] != 0 }

func (set setup) apiAddress() string {
	if set.threeControlPlanes() {
		return "192.0.2.60"
	}
	return nodeAddress
}

// releases returns the one that the setup installs, and the one that it upgrades to.
func (set setup) releases() (first, next string) {
	if set.kubernetes {
		return "1.34", "1.35"
	}
	return "4.20", "4.21"
}

// builds reports whether the command makes a new cluster.
func (sc scenario) builds() bool { return sc.command == install || sc.command == rebuild }

// stage is a subject on which a scenario's command is the next thing to run.
type stage struct {
	*subject
	scenario
	found    string // the world from before snowiz
	oldImage string // what the node ran before the command
}

// stage returns the setup before its install.
func (set setup) stage(t testing.TB) *stage {
	t.Helper()
	s := &stage{subject: newSubject(t), scenario: scenario{set, install}}
	s.Answer(set.answers...)
	if set.local != "" {
		s.UseDNS("dns.local", set.local)
		s.UseDNS("dns.public", set.public)
	}
	if set.addons {
		s.writeManifest("first")
	}
	if set.borrows {
		s.Stage(func(w *world.World) {
			w.Records = append(w.Records, &world.Record{
				Kind: world.Public, ID: lentRecord, Host: "api.sno", Domain: world.Domain, Type: "A", Value: "203.0.113.99", TTL: 900, Foreign: true,
			})
		})
		s.Check(os.MkdirAll(filepath.Dir(s.userKubeconfig()), 0o755))
		s.Check(os.WriteFile(s.userKubeconfig(), []byte(ownKubeconfig), 0o644))
	}
	s.found = s.world()
	return s
}

func (s *stage) writeManifest(name string) {
	file := filepath.Join(s.Dir(), "manifest.yaml")
	s.Check(os.WriteFile(file, []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}"), 0o600))
	s.Answer("manifests", file)
}

// then returns a copy of an installed stage, ready for a later command.
func (s *stage) then(t *testing.T, command string) *stage {
	t.Helper()
	next := s.clone(t)
	next.prepare(command)
	return next
}

// prepare makes an installed stage ready for a later command.
func (s *stage) prepare(command string) {
	s.T.Helper()
	s.command, s.oldImage = command, s.booted()
	if s.borrows {
		s.run("kubeconfig", "--merge").Exits(0)
	}
	switch command {
	case change:
		s.Answer("storage.size", "60GiB", "login.users", "[{name: bea, admin: true}]", "operators", "")
		s.writeManifest("second")
	case remove:
		s.Answer(rig.Nodes()...)
	case revert:
		s.run(s.args(snapshot)...).Exits(0)
		s.Edit(laterObject, "{}")
		s.Answer(rig.Nodes(rig.Worker1, rig.Worker2)...)
		s.run(s.args(install)...).Exits(0)
		s.run(s.args(upgrade)...).Exits(0)
		s.Answer(s.answers...)
	case restore:
		s.Check(os.RemoveAll(s.StateDir()))
	case start:
		s.run(s.args(stop)...).Exits(0)
		s.Stage(func(w *world.World) { w.Pass(7 * 24 * time.Hour) }) // the kubelet's certificates expire
	}
}

// clone returns a stage of the same kind, for another test.
func (s *stage) clone(t testing.TB) *stage {
	t.Helper()
	clone := *s
	clone.subject = &subject{Rig: s.Clone(t), secrets: maps.Clone(s.secrets)}
	return &clone
}

func (s *stage) args(command string) []string {
	if _, next := s.releases(); command == upgrade {
		return []string{"--yes", upgrade, "--to=" + next}
	}
	return s.subject.args(command)
}

func (s *subject) args(command string) []string {
	switch command {
	case snapshot:
		return []string{"--yes", snapshot, "create", snapshotName}
	case revert:
		return []string{"--yes", snapshot, revert, snapshotName}
	case install, change, remove:
		return []string{"--yes", "--non-interactive", s.AnswersPath()}
	case restore:
		if len(s.glob(s.identityFile())) > 0 {
			return []string{restore, s.backupDir(), "--identity=" + s.identityFile()}
		}
		return []string{restore, s.backupDir()}
	}
	return []string{"--yes", command}
}

func (s *subject) userKubeconfig() string { return filepath.Join(s.HomeDir(), ".kube", "config") }
func (s *subject) identityFile() string   { return filepath.Join(s.Home, "identity") }
