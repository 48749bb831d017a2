package state

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"snowiz/internal/atomicfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openCluster returns a locked folder that has a state file.
func openCluster(t *testing.T, store Store) *Cluster {
	t.Helper()
	c, err := store.Open("sno", "a test")
	must(t, err)
	t.Cleanup(c.Close)
	must(t, c.Update(func(f *Facts) { f.InstallID = "id" }))
	return c
}

func onDisk(t *testing.T, store Store) Facts {
	t.Helper()
	c, err := store.OpenReadOnly("sno")
	must(t, err)
	return c.Facts()
}

func TestDecodeTellsDamageFromANewerFormat(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 1, "domain": "d"}`:       "",
		`{"version": 2, "domain": "d"}`:       "",
		`{"version": 99, "vm": "new shape"}`:  "newer",
		`{"version": 2, "vm": {"id": "102"}}`: "damaged",
		`{"version": 2, "dom`:                 "damaged",
		`{"domain": "d"}`:                     "damaged",
		"":                                    "damaged",
		"\x00\x00":                            "damaged",
	} {
		facts, err := Decode("state.json", []byte(text))
		damaged, _ := errors.AsType[*DamagedError](err)
		if want == "" && (err != nil || facts.Domain != "d") || want != "" && (damaged == nil || damaged.Newer != (want == "newer")) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestAnOldFormatIsKeptUntilAFactChanges(t *testing.T) {
	store, old := Store{Root: t.TempDir()}, `{"version":1,"installID":"id"}`
	must(t, atomicfile.WriteTree(store.Dir("sno"), map[string][]byte{FactsFile: []byte(old)}))
	c := openCluster(t, store)
	if data, _ := c.ReadFile(FactsFile); string(data) != old {
		t.Errorf("an update that changed nothing wrote %s", data)
	}
	must(t, c.Update(func(f *Facts) { f.Domain = "d" }))
	if data, _ := c.ReadFile(FactsFile); !strings.Contains(string(data), fmt.Sprintf(`"version": %d`, FormatVersion)) {
		t.Errorf("a changed fact was saved as %s", data)
	}
}

func TestTheLockNamesItsHolderAndOpenReadOnlyWritesNothing(t *testing.T) {
	store := Store{Root: t.TempDir()}
	c := openCluster(t, store)
	_, err := store.Open("sno", "another")
	if busy, ok := errors.AsType[*BusyError](err); !ok || !strings.Contains(busy.Holder, "running a test") {
		t.Errorf("a second Open gives %v", err)
	}
	readOnly, err := store.OpenReadOnly("sno")
	must(t, err)
	must(t, readOnly.Update(func(f *Facts) { f.Domain = "d" }))
	if readOnly.WriteFile(AnswersFile, []byte("x")) == nil || readOnly.Remove(FactsFile) == nil || readOnly.Facts().Domain != "d" || onDisk(t, store).Domain != "" {
		t.Error("a read-only folder was written to, or forgot its update")
	}
	c.Close()
	openCluster(t, store)
}

func TestUpdatesAreNeitherLostNorBelievedUnsaved(t *testing.T) {
	var failure error
	store := Store{Root: t.TempDir(), Around: func(_ string, write func() error) error {
		if failure != nil {
			return failure
		}
		return write()
	}}
	c := openCluster(t, store)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { _ = c.Update(func(f *Facts) { f.Generation++ }) })
	}
	wg.Wait()
	failure = errors.New("the disk is full")
	if err := c.Update(func(f *Facts) { f.Generation++ }); !errors.Is(err, failure) || c.Facts().Generation != 8 || onDisk(t, store).Generation != 8 {
		t.Errorf("%v, with %d in memory and %d on disk; want 8", err, c.Facts().Generation, onDisk(t, store).Generation)
	}
}

func TestOpenRemovesLeftoversAndTheBackupTakesOneBuild(t *testing.T) {
	store, files := Store{Root: t.TempDir()}, map[string][]byte{}
	for _, name := range []string{
		AnswersFile, "manifests/own.yaml", "secrets/key", "builds/new/auth/kubeconfig", "builds/old/auth/kubeconfig",
		"builds/new/agent.iso", "builds/new/.openshift_install.log", LogFile, "scratch/image/secret", "secrets/.key.tmp-1",
	} {
		files[name] = []byte("x")
	}
	must(t, atomicfile.WriteTree(store.Dir("sno"), files))
	must(t, os.MkdirAll(store.Dir("empty"), 0o700))
	c := openCluster(t, store)
	if names, _ := store.Names(); c.Has(ScratchDir) || c.Has("secrets/.key.tmp-1") || !slices.Equal(names, []string{"sno"}) {
		t.Errorf("leftovers stay, or the clusters are %q", names)
	}
	kept, err := c.BackupFiles("new")
	must(t, err)
	want := []string{AnswersFile, "builds/new/auth/kubeconfig", "manifests/own.yaml", "secrets/key", FactsFile}
	if got := slices.Sorted(maps.Keys(kept)); !slices.Equal(got, want) {
		t.Errorf("the backup takes %q, want %q", got, want)
	}
}

func TestResealUndoesAnUnseal(t *testing.T) {
	sealed := Facts{Generation: 3, MAC: "m", Build: Build{ID: "b"}, Seal: Seal{Build: "b"}, Completed: time.Unix(1, 0), Kubeadm: Kubeadm{NodeName: "n"}}
	f := sealed
	if f.Unseal(7); f.Sealed() || !f.Started() || f.Replacing.Build != "b" || !f.Completed.IsZero() {
		t.Errorf("unsealed: %+v", f)
	}
	f.MAC, f.Build, f.Kubeadm = "other", Build{ID: "c"}, Kubeadm{}
	if !f.Reseal() || !reflect.DeepEqual(f, sealed) || f.Reseal() {
		t.Errorf("resealed: %+v", f)
	}
}

func TestTheCopyInTheBackupIsRememberedThroughFailedWrites(t *testing.T) {
	var b Backup
	b.Add(Copy{ID: "written"}, "")
	for i := range 3 * RememberedCopies {
		b.Add(Copy{ID: fmt.Sprint(i)}, "written")
	}
	if !b.Knows("written") || b.Knows("0") || len(b.Copies) != RememberedCopies || b.Latest().ID != fmt.Sprint(3*RememberedCopies-1) {
		t.Errorf("%+v", b.Copies)
	}
}
