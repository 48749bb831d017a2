package proof

import (
	"bytes"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

// holdToRules judges a command by the rules that hold whatever was changed before it.
// That no secret shows is checked by every run of a subject, and each command has its own claim for exit 0.
func (a *audit) holdToRules(e effect) {
	if e.Code < 0 || e.Code > 3 || e.Code != 0 && strings.TrimSpace(e.String()) == "" || strings.Contains(e.Stderr, "goroutine ") {
		a.T.Error("it must end with an exit code from 0 to 3, and explain a failure")
	}
	if changes := e.changes(); (e.Code == 2 || e.Code == 3) && changes != nil {
		a.T.Errorf("a refusal changed %s", strings.Join(changes, ", "))
	}
	if e.before.world.OPNsense.Unbound.Running && !e.after.world.OPNsense.Unbound.Running {
		a.T.Error("the LAN's resolver was left stopped")
	}
	a.keptForeignVMs(e)
	a.keptForeignRecords(e)
	a.keptForeignFiles(e)
	a.keptCredentials(e)
}

// changes names what differs after the command.
func (e effect) changes() (changes []string) {
	if e.before.inventory != e.after.inventory {
		changes = append(changes, "the VMs, ISOs or records")
	}
	if e.before.kubeconfig != e.after.kubeconfig {
		changes = append(changes, "the user's kubeconfig")
	}
	differing := func(place string, before, after map[string][]byte) {
		all := maps.Clone(before)
		maps.Copy(all, after)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if !bytes.Equal(before[name], after[name]) {
				changes = append(changes, place+name)
			}
		}
	}
	differing("the state's ", e.before.state, e.after.state)
	differing("the backup's ", e.before.backup, e.after.backup)
	return changes
}

func (a *audit) keptForeignVMs(e effect) {
	for _, was := range e.before.world.VMs {
		is := e.after.world.VM(was.ID)
		lent := a.borrows && was.ID == lentVM && !a.vmTakenBack
		if was.Foreign && (is == nil || !lent && !reflect.DeepEqual(was, is)) {
			a.T.Errorf("the user's VM %d was changed from\n%+v\nto\n%+v", was.ID, was, is)
		}
		for _, disk := range was.Disks {
			if disk.Foreign && (is == nil || !reflect.DeepEqual(disk, is.Disk(disk.Volume))) {
				a.T.Errorf("the user's disk %s was changed or deleted", disk.Volume)
			}
		}
		if is != nil && was.Snapshot("mine") != nil && is.Snapshot("mine") == nil {
			a.T.Errorf("the user's snapshot of VM %d was deleted", was.ID)
		}
		for _, option := range a.userEdits {
			if is != nil && !slices.Contains(e.Args, revert) && strings.Contains(was.Config["net0"], option) && !strings.Contains(is.Config["net0"], option) {
				a.T.Errorf("the network card lost the user's %s", option)
			}
		}
	}
	for _, was := range e.before.world.ISOs {
		if was.Foreign && !reflect.DeepEqual(was, e.after.world.ISO(was.Node, was.Volume)) {
			a.T.Errorf("the user's %s was changed or deleted", was.Volume)
		}
	}
}

// keptForeignRecords allows one change: with --yes, an install may borrow a record under the cluster's own names.
func (a *audit) keptForeignRecords(e effect) {
	consent := slices.Contains(e.Args, "--yes") && (slices.Contains(e.Args, "--non-interactive") || slices.Contains(e.Args, rebuild))
	lines := func(w *world.World) []string {
		return slices.DeleteFunc(slices.Concat(w.PiHole.Hosts, w.PiHole.Lines), func(line string) bool {
			return strings.Contains(line, "192.0.2.5") || strings.HasSuffix(line, "# snowiz")
		})
	}
	if was, is := lines(e.before.world), lines(e.after.world); !slices.Equal(was, is) {
		a.T.Errorf("the user's lines in Pi-hole were changed from\n%q\nto\n%q", was, is)
	}
	for _, was := range e.before.world.Records {
		is := e.after.world.Record(was.Kind, was.ID)
		if was.ID == "" { // the provider has no IDs, so a row is the one of that name
			is = nil
			if i := slices.IndexFunc(e.after.world.Records, func(r *world.Record) bool { return r.Kind == was.Kind && r.Name() == was.Name() }); i >= 0 {
				is = e.after.world.Records[i]
			}
		}
		switch {
		case !was.Foreign, reflect.DeepEqual(was, is):
		case is != nil && (a.lent[was.ID] || consent && strings.HasSuffix(was.Name(), cluster+"."+world.Domain)):
			a.lent[was.ID] = true
		default:
			a.T.Errorf("the user's record was changed from\n%+v\nto\n%+v", was, is)
		}
	}
}

// keptForeignFiles allows a file to be replaced only if a copy beside it is kept and named.
func (a *audit) keptForeignFiles(e effect) {
	for path, content := range a.userFiles {
		if data, _ := os.ReadFile(path); string(data) == content {
			continue
		}
		delete(a.userFiles, path)
		copies := slices.DeleteFunc(a.glob(path+"?*"), func(kept string) bool {
			return string(a.read(kept)) != content || !strings.Contains(e.String(), strings.TrimPrefix(kept, a.Home+"/"))
		})
		if len(copies) == 0 {
			a.T.Errorf("the user's file %s was changed or deleted", path)
		}
	}
	for _, own := range []string{"the-users-own", editedNamespace} {
		if strings.Contains(e.before.kubeconfig, own) && !strings.Contains(e.after.kubeconfig, own) {
			a.T.Errorf("the user's kubeconfig lost %q", own)
		}
	}
}

// keptCredentials requires that no cluster comes to be without saved credentials,
// and that neither the state folder nor the backup loses a good copy while its cluster exists.
func (a *audit) keptCredentials(e effect) {
	for _, vm := range e.after.world.VMs {
		if system(vm) != nil && a.buildOn(vm) == "" {
			a.T.Errorf("VM %d holds a cluster whose credentials were never saved", vm.ID)
		}
	}
	for _, c := range a.neededCredentials(e.after.world) {
		if c.isIn(e.before.state, nil) && !a.hasVersionOf(c, e.after.state) {
			a.T.Errorf("the state folder lost %s, and its cluster exists", c.file)
		}
		if c.isIn(e.before.backup, a.identity) && !a.hasVersionOf(c, e.after.backup) {
			a.T.Errorf("the backup lost %s, and its cluster exists", c.file)
		}
	}
	if a.identity != nil {
		for name, data := range e.after.backup {
			a.hides("the encrypted backup's "+name, string(data))
		}
	}
}

// hasVersionOf reports whether the files have a credential, or one that an upgrade or a revert has put in its place.
func (a *audit) hasVersionOf(c credential, files map[string][]byte) bool {
	return slices.ContainsFunc(a.credentials, func(other credential) bool {
		return other.build == c.build && other.file == c.file && other.isIn(files, a.identity)
	})
}

// neededCredentials returns those of the clusters that exist.
func (a *audit) neededCredentials(w *world.World) (needed []credential) {
	for _, vm := range w.VMs {
		build := a.buildOn(vm)
		needed = append(needed, slices.DeleteFunc(slices.Clone(a.credentials), func(c credential) bool { return c.build != build || a.isRetired(c, vm) })...)
	}
	return needed
}
