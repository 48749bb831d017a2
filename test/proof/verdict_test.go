package proof

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"snowiz/internal/atomicfile"
	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/internal/steps/stepid"
	"snowiz/test/rig"
)

// world describes the VMs, ISOs and records, and what the resolver serves.
func (s *subject) world() string {
	return fmt.Sprintf("%s\n%+v", s.Inventory(), s.Now().OPNsense.Unbound)
}

// carryOn runs the interrupted command again, and follows the cluster to its end.
func (s *stage) carryOn() {
	s.T.Helper()
	// A rebuild that had installed its cluster is over, and the next one starts anew.
	image := s.booted()
	pinned := image != "" && image != s.oldImage && (s.command == install || s.Cluster(cluster).Facts().Completed.IsZero())
	before := s.systems()
	if r := s.run(s.args(s.command)...); s.command == snapshot && r.Code == 3 {
		r.Says("already") // it was cut short after the cluster had started again, as the verdict makes sure
	} else {
		r.Exits(0)
	}
	for address, now := range s.systems() {
		if (pinned || s.command != rebuild) && before[address] != "" && before[address] != now {
			s.T.Errorf("the node at %s had booted, and was installed again", address)
		}
	}
	s.conclude()
}

// conclude judges a command that has succeeded.
func (s *stage) conclude() {
	s.T.Helper()
	if s.command == stop {
		if len(s.systems()) > 0 {
			s.T.Fatal("a VM still runs")
		}
		s.isSettled(stop)
		s.run(start).Exits(0)
	}
	if s.command != destroy {
		s.isInstalled()
		if s.command == restore {
			s.isSettled(restore)
		}
		if !s.builds() {
			// This lab is a copy. The answers in its backup name the files of the original, until a run replaces them.
			s.WritesNothing(func() { s.run(s.args(install)...).Exits(0) })
		}
		s.isSettled(install)
		s.run(s.args(destroy)...).Exits(0)
	}
	s.isAsFound()
	if s.command == destroy {
		s.isSettled(destroy)
	}
}

// giveUp destroys whatever the interrupted command has left.
func (s *stage) giveUp() {
	s.T.Helper()
	if r := s.run(s.args(destroy)...); len(s.glob(s.clusterDir(), state.AnswersFile)) > 0 {
		r.Exits(0)
	} else {
		r.Exits(1).Says("there is no cluster")
	}
	s.isAsFound()
}

// hasCredentials holds at any instant: a node that runs accepts the kubeconfig
// that snowiz hands out, and one in the backup.
func (s *stage) hasCredentials() {
	s.T.Helper()
	switch {
	case s.booted() == "", s.command == restore && len(s.glob(s.clusterDir(), state.FactsFile)) == 0:
	case s.threeControlPlanes() && len(s.systems()) < 3: // the install has yet to begin
	case s.kubernetes:
		s.hasSSHKey()
	default:
		s.hasKubeconfig()
		if s.addons && s.command == install && s.Object("secrets/kube-system/kubeadmin") == nil && !s.adminIsBackedUp() {
			s.T.Error("kubeadmin is gone, and the backup has no administrator's password")
		}
	}
}

// hasSSHKey is what hasCredentials means for Kubernetes, whose kubeconfig is
// made on the node, and can be fetched from there again.
func (s *stage) hasSSHKey() {
	s.T.Helper()
	admitted, err := url.PathUnescape(s.machines()[0].Config["sshkeys"])
	s.Check(err)
	for _, path := range s.glob(s.clusterDir(), state.BuildFile("*", state.SSHKey)) {
		if !strings.Contains(admitted, s.publicKey(s.read(path))) {
			continue
		}
		build := filepath.Base(strings.TrimSuffix(path, state.SSHKey))
		if !bytes.Equal(s.backedUp(build, state.BuildFile(build, state.SSHKey)), s.read(path)) {
			s.T.Error("the backup lacks the VM's SSH key")
		}
		return
	}
	s.T.Fatal("the VM admits no SSH key that the state has")
}

// publicKey returns a private SSH key's line for authorized_keys.
func (s *subject) publicKey(private []byte) string {
	key, err := ssh.ParsePrivateKey(private)
	s.Check(err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))
}

// backedUp returns a file of the cluster's folder from a build's backup.
func (s *stage) backedUp(build, name string) []byte {
	s.T.Helper()
	return s.untar(bytes.NewReader(s.read(filepath.Join(s.backupDir(), build+"-sno", "cluster.tar"))))[filepath.Join(cluster, name)]
}

func (s *stage) hasKubeconfig() {
	s.T.Helper()
	if !s.accepts([]byte(s.run("kubeconfig").Exits(0).Stdout)) {
		s.T.Fatal("the node does not accept the saved kubeconfig")
	}
	copies := s.glob(s.backupDir(), "*", "kubeconfig")
	i := slices.IndexFunc(copies, func(path string) bool { return s.accepts(s.read(path)) })
	if i < 0 {
		s.T.Fatalf("the node accepts none of the backup's %d kubeconfigs", len(copies))
	}
	dir := filepath.Dir(copies[i])
	build := strings.TrimSuffix(filepath.Base(dir), "-"+cluster)
	if !s.accepts(s.backedUp(build, state.BuildFile(build, state.Kubeconfig))) {
		s.T.Error("the node does not accept the kubeconfig in the backup's archive")
	}
	if !s.kubernetes && !bytes.Equal(s.read(filepath.Join(dir, "kubeadmin-password")), s.read(filepath.Join(s.clusterDir(), state.BuildFile(build, state.Password)))) {
		s.T.Error("the backup has another password than the state")
	}
}

func (s *stage) isInstalled() {
	s.T.Helper()
	machines := s.machines()
	if want := 1 + len(s.furtherNodes()); len(machines) != want {
		s.T.Fatalf("%d VMs, want %d", len(machines), want)
	}
	for _, vm := range machines {
		if len(ownDisks(vm)) != s.disks || len(vm.Pending) > 0 || strings.Contains(fmt.Sprint(vm.Config), ".iso") {
			s.T.Errorf("VM %d has %d disks of snowiz's, want %d, no ISO and no pending change:\n%s", vm.ID, len(ownDisks(vm)), s.disks, s.Inventory())
		}
	}
	if image := s.booted(); image == "" || (image != s.oldImage) != s.builds() || !s.Finished() {
		s.T.Fatalf("no cluster runs, or the wrong one:\n%s", s.Inventory())
	}
	if slices.ContainsFunc(s.Now().ISOs, func(iso *world.ISO) bool { return !iso.Foreign }) {
		s.T.Error("an ISO is left on Proxmox")
	}
	s.hasEachRecordOnce()
	s.hasKubeconfig()
	if s.kubernetes {
		s.hasSSHKey()
	}
	if s.borrows && s.command == rebuild && !s.accepts(s.read(s.userKubeconfig())) {
		s.T.Error("the node does not accept the merged context")
	}
	if s.further != nil {
		s.hasEachNode()
		s.hasRelease()
		s.hasSnapshot()
	}
	if s.registry {
		s.hasRegistry()
	}
	if s.addons {
		s.hasAddons()
	}
	if slices.Contains(s.only, stepid.TLS) && (s.Objects().Serving.Router.Cert == "" || s.Objects().Serving.API != s.Objects().Serving.Router) {
		s.T.Error("the router and the API do not both serve the ordered certificate")
	}
	s.hasNoLitter()
}

// hasAddons looks at what the setup, or its change, has asked for, and at what has been on the way there.
func (s *stage) hasAddons() {
	s.T.Helper()
	user, manifest, operators, pool := "anna", "first", 2, 45*world.GiB
	if s.command == change {
		user, manifest, operators, pool = "bea", "second", 1, 54*world.GiB
	}
	objects := s.Objects()
	for collection, want := range map[string]int{
		"pods": 0, "persistentvolumeclaims": 0, "secrets/kube-system": 0, "configmaps/default": 1, "users.user.openshift.io": 1, "lvmclusters.lvm.topolvm.io": 1,
		"subscriptions.operators.coreos.com": operators, "clusterserviceversions.operators.coreos.com": operators, "hyperconvergeds.hco.kubevirt.io": operators - 1,
	} {
		if have := len(objects.List(rig.Ref(collection))); have != want {
			s.T.Errorf("the cluster has %d of %s, want %d", have, collection, want)
		}
	}
	if objects.ThinPool != pool || s.Object("configmaps/default/"+manifest) == nil || !objects.IsAdmin(user) || !s.adminIsBackedUp() {
		s.T.Errorf("the pool has %d bytes, or the manifest or the administrator is missing", objects.ThinPool)
	}
}

// adminIsBackedUp reports whether the backup has the password of an administrator of the cluster.
func (s *stage) adminIsBackedUp() bool {
	build, objects := s.Cluster(cluster).Facts().Seal.Build, s.Objects()
	return slices.ContainsFunc([]string{"anna", "bea"}, func(user string) bool {
		return objects.IsAdmin(user) && objects.Accepts(user, strings.TrimSpace(string(s.backedUp(build, state.BuildFile(build, state.UserPassword(user))))))
	})
}

func (s *stage) hasRegistry() {
	s.T.Helper()
	ca := s.read(filepath.Join(s.clusterDir(), state.CAFile))
	if status, err := s.get("https://registry.apps."+cluster+"."+world.Domain+"/v2/", "443", ca); status != http.StatusUnauthorized {
		s.T.Errorf("under the saved CA the registry answers %d (%v), want it to ask for a login", status, err)
	}
	if !bytes.Equal(s.backedUp(s.Cluster(cluster).Facts().Seal.Build, state.SignerFile), s.read(filepath.Join(s.clusterDir(), state.SignerFile))) {
		s.T.Error("the backup lacks the CA's key")
	}
}

func (s *stage) hasEachRecordOnce() {
	s.T.Helper()
	const domain = cluster + "." + world.Domain
	var have []string
	for _, r := range s.Now().Records {
		if name, ok := strings.CutSuffix(r.Name(), domain); ok {
			have = append(have, fmt.Sprintf("%s %s %s", r.Kind, name, r.Value))
		}
	}
	for _, line := range slices.Concat(s.Now().PiHole.Hosts, s.Now().PiHole.Lines) {
		if words := strings.Split(line, "/"); words[0] == "address=" {
			line = words[2] + " *." + words[1]
		}
		if address, name, _ := strings.Cut(line, " "); strings.HasSuffix(name, domain) {
			have = append(have, "pihole "+strings.TrimSuffix(name, domain)+" "+address)
		}
	}
	api, ingress := s.apiAddress(), nodeAddress
	if s.threeControlPlanes() {
		ingress = "192.0.2.61"
	}
	local, public := map[string]string{"": nodeAddress, "*.apps.": ingress, "api-int.": api, "api.": api}, []string{"*.apps.", "api."}
	if s.kubernetes {
		local, public = map[string]string{"": nodeAddress, "api.": api}, []string{"api."}
	}
	for name, n := range s.furtherNodes() {
		local[name+"."] = fmt.Sprint("192.0.2.", n)
	}
	var want []string
	for _, name := range public {
		want = append(want, cmp.Or(strings.Replace(s.public, "rfc2136", "bind", 1), "dme")+" "+name+" "+world.PublicAddr)
	}
	for name, address := range local {
		want = append(want, cmp.Or(s.local, "override")+" "+name+" "+address)
	}
	if slices.Sort(have); !slices.Equal(have, slices.Sorted(slices.Values(want))) {
		s.T.Errorf("the records are %q, want %q", have, want)
	}
	if s.local != "" {
		return // the workstation asks OPNsense
	}
	for name, address := range local {
		name = strings.Replace(name, "*", "any", 1)
		if addrs, err := s.LookupHost(s.T.Context(), name+domain); !slices.Equal(addrs, []netip.Addr{netip.MustParseAddr(address)}) {
			s.T.Errorf("%s resolves to %v (%v)", name+domain, addrs, err)
		}
	}
}

// hasNoLitter looks for what a run needs only while it lasts. Most of it holds the pull secret.
func (s *stage) hasNoLitter() {
	s.T.Helper()
	s.Check(filepath.WalkDir(s.clusterDir(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && (strings.Contains(path, "/"+state.ScratchDir+"/") || atomicfile.IsTemp(entry.Name()) || filepath.Ext(path) == ".iso") {
			s.T.Errorf("%s is left behind", path)
		}
		return err
	}))
}

// isSettled fails the test if a further run writes to the world or to its state.
func (s *stage) isSettled(command string) {
	s.T.Helper()
	if writes := s.run(s.args(command)...).succeeds().writes(); len(writes) > 0 {
		s.T.Errorf("a further %s wrote: %q", command, writes)
	}
}

func (s *stage) isAsFound() {
	s.T.Helper()
	if now := s.world(); now != s.found {
		s.T.Errorf("destroy did not give back the world as it was:\n%s\nwant:\n%s", now, s.found)
	}
	if left := s.glob(s.clusterDir(), state.BuildsDir, "*"); len(left) > 0 {
		s.T.Errorf("destroy left credentials: %q", left)
	}
	if s.oldImage != "" && len(s.glob(s.backupDir(), "*", "cluster.tar")) == 0 {
		s.T.Error("destroy removed the backup")
	}
	if s.borrows {
		if config := string(s.read(s.userKubeconfig())); strings.Contains(config, world.Domain) || !strings.Contains(config, "the-users-own") {
			s.T.Errorf("destroy did not give back the user's kubeconfig:\n%s", config)
		}
	}
	s.hasNoLitter()
}
