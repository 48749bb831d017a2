package cli

import (
	"bytes"
	"os"
	"path/filepath"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
	"snowiz/internal/state"
)

// demoMark is a file in a state folder that --state-dir has given to the demo.
const demoMark = "demo-state"

// holdsDemoState reports whether a state folder belongs to the demo.
func holdsDemoState(root string) bool {
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	_, err := os.Stat(filepath.Join(root, demoMark))
	return err == nil || filepath.Base(root) == "state" && lab.IsLab(filepath.Dir(root))
}

// refuseDemoState keeps a real run out of the demo's state.
func refuseDemoState(store state.Store) error {
	if !holdsDemoState(store.Root) {
		return nil
	}
	return engine.Refused("%s holds the demo's simulated clusters", store.Root).WithHint("add --demo=DIR with that lab's folder, or give another --state-dir")
}

// claimForDemo marks a state folder as the demo's, unless real clusters are, or will be, kept in it.
func claimForDemo(store state.Store, usualRoot string) error {
	if holdsDemoState(store.Root) {
		return nil
	}
	names, err := store.Names()
	if err != nil {
		return err
	}
	var folders []string
	for _, name := range names {
		folders = append(folders, store.Dir(name))
	}
	for _, name := range store.Drafts() {
		folders = append(folders, store.DraftDir(name))
	}
	isReal := sameFolder(store.Root, usualRoot)
	for _, dir := range folders {
		saved, _ := os.ReadFile(filepath.Join(dir, state.AnswersFile)) // without them, it counts as real
		isReal = isReal || !usesLabProxmox(saved)
	}
	if isReal {
		return engine.Refused("%s is for real clusters, so the demo may not use it", store.Root).WithHint("leave --state-dir out, or name a new folder")
	}
	if err := os.MkdirAll(store.Root, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(store.Root, demoMark), nil, 0o600)
}

// usesLabProxmox recognises the answers of a demo from the first release, which marked nothing.
func usesLabProxmox(savedAnswers []byte) bool {
	return bytes.Contains(savedAnswers, []byte("https://pve."+world.Domain))
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return filepath.Clean(a) == filepath.Clean(b) || errA == nil && errB == nil && os.SameFile(first, second)
}

// inLab reports whether a path is inside the lab's folder.
func (a *app) inLab(path string) bool {
	path, _ = filepath.Abs(path)
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if sameFolder(path, a.lab.Dir()) {
			return true
		}
	}
	return false
}

// refuseRealBackup keeps a simulated cluster's backup from landing among real ones.
func (a *app) refuseRealBackup(given *answers.Answers) error {
	b := given.Backup
	if a.lab == nil || b.Dir == "" || b.SSH != "" || a.inLab(b.Dir) {
		return nil
	}
	return engine.Invalid("backup.dir: the demo writes only inside its own folder, and %s is outside it", b.Dir).
		WithHint("set backup.dir to %s, or leave it out", filepath.Join(a.lab.Dir(), "backup"))
}

// refuseOtherWorld keeps a restore from bringing a simulated cluster among real ones, or the reverse.
func (a *app) refuseOtherWorld(facts state.Facts, savedAnswers []byte) error {
	switch {
	case a.lab == nil && facts.Demo:
		return engine.Refused("the backup of %s is of a simulated cluster", facts.Domain).WithHint("add --demo=DIR with that lab's folder")
	case a.lab != nil && !facts.Demo && !usesLabProxmox(savedAnswers):
		return engine.Refused("the backup of %s is of a real cluster", facts.Domain).WithHint("leave --demo out")
	}
	return nil
}
