package proof

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"filippo.io/age"

	"snowiz/internal/lab/world"
)

const (
	// lentVM and lentRecord are the user's own, and the setup that borrows gives them to snowiz.
	lentVM     = 101
	lentRecord = "10200004"
)

// audit is a lab in which each command is compared with what was there before it.
type audit struct {
	*stage
	identity    *age.X25519Identity // opens the backup, if that is encrypted
	credentials []credential        // all that snowiz has made so far
	userFiles   map[string]string   // what the user wrote by hand, by path
	userEdits   []string            // the options that the user gave the VM's network card
	lent        map[string]bool     // the user's records that snowiz was allowed to change, by ID
	vmTakenBack bool                // the user has rolled the lent VM back to their own disk
	olderState  map[string][]byte   // the state folder before the last command that changed it
}

// newAudit brings a new lab to the stage at which a sequence begins.
func newAudit(t testing.TB, seq sequence) *audit {
	a := &audit{stage: seq.stage(t), userFiles: map[string]string{}, lent: map[string]bool{lentRecord: true}}
	if seq.encrypted {
		var err error
		a.identity, err = age.GenerateX25519Identity()
		a.Check(err)
		a.Check(os.WriteFile(a.identityFile(), []byte(a.identity.String()+"\n"), 0o600))
		a.Answer("backup.recipients", a.identity.Recipient().String())
	}
	if seq.command != install {
		a.run(a.args(install)...).Exits(0)
		a.learnMadeCredentials()
		a.olderState = a.files(a.StateDir())
		a.prepare(seq.command)
	}
	if seq.killedAt != "" {
		a.runStepwise("SNOWIZ_LAB_KILL=" + beginningOf(seq.killedAt)).Exits(-1)
	} else {
		a.run(a.args(seq.command)...).Exits(0)
	}
	a.learnMadeCredentials()
	if seq.snapshotted {
		a.run(a.args(snapshot)...).Exits(0)
	}
	// Some commands now wait for what will never come.
	a.Flags = append(a.Flags, "--stall-timeout=2s")
	return a
}

// condition is all that a command could change.
type condition struct {
	world         *world.World
	inventory     string
	state, backup map[string][]byte
	kubeconfig    string
}

func (a *audit) condition() condition {
	kubeconfig, _ := os.ReadFile(a.userKubeconfig()) // most setups have none
	return condition{a.Now(), a.world(), a.files(a.StateDir()), a.files(a.backupDir()), string(kubeconfig)}
}

// files returns the regular files under a folder, by their relative names. Logs and locks are left out.
func (a *audit) files(dir string) map[string][]byte {
	files := map[string][]byte{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !slices.Contains([]string{"events.jsonl", "lock"}, entry.Name()) {
			files[name] = a.read(filepath.Join(dir, name))
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		a.Check(err)
	}
	return files
}

// writeByHand makes a file of the user's, which must then stay as it is.
func (a *audit) writeByHand(path, content string) {
	a.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	a.Check(os.WriteFile(path, []byte(content), 0o600))
	a.userFiles[path] = content
}
