package e2e

import (
	"bytes"
	"crypto/ed25519"
	"encoding/pem"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	st "snowiz/internal/ui/screen/screentest"
	"snowiz/test/rig"
)

// sshKey writes a key pair, and returns the path of its private half.
func sshKey(r *rig.Rig, name, passphrase string) string {
	public, private, err := ed25519.GenerateKey(nil)
	r.Check(err)
	block, err := ssh.MarshalPrivateKey(private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase))
	}
	r.Check(err)
	line, err := ssh.NewPublicKey(public)
	r.Check(err)
	path := filepath.Join(r.HomeDir(), ".ssh", name)
	r.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	r.Check(os.WriteFile(path, pem.EncodeToMemory(block), 0o600))
	r.Check(os.WriteFile(path+".pub", ssh.MarshalAuthorizedKey(line), 0o600))
	return path
}

// filesIn returns the content of every file under a folder.
func filesIn(r *rig.Rig, dir string) map[string]string {
	files := map[string]string{}
	r.Check(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = string(contentOf(r, dir, name))
		}
		return err
	}))
	return files
}

// wantBackupUnchanged fails the test if work changes any file of the backup.
func wantBackupUnchanged(r *rig.Rig, work func()) {
	r.T.Helper()
	before := filesIn(r, backupDir(r))
	if work(); !maps.Equal(filesIn(r, backupDir(r)), before) {
		r.T.Error("the backup was changed")
	}
}

var restoreHint = regexp.MustCompile("`snowiz (restore [^`]+)`")

// followRestoreHint runs the restore command that a result proposes.
func followRestoreHint(r *rig.Rig, result rig.Result) rig.Result {
	r.T.Helper()
	hint := restoreHint.FindStringSubmatch(result.String())
	if hint == nil {
		r.T.Fatalf("no restore command is proposed:\n%s", result)
	}
	return r.Run(strings.Fields(hint[1])...)
}

func TestEncryptedBackupFromTurningItOnToRestoring(t *testing.T) {
	t.Parallel()
	r := installed(t)
	older := r.Cluster("sno").Facts().Seal.Build
	r.Run("rebuild", "--yes").Exits(0)
	cluster, password := r.Cluster("sno"), passwordOf(r)
	dir := filepath.Join(backupDir(r), cluster.Facts().Seal.Build+"-sno")
	key, locked := sshKey(r, "id_ed25519", ""), sshKey(r, "locked", " {open sesame")

	r.Answer("backup.recipients", "file:~/.ssh/id_ed25519.pub")
	r.Install().Exits(0).Says("older backups are not encrypted: " + filepath.Join(backupDir(r), older+"-sno"))
	files := filesIn(r, dir)
	if names := slices.Sorted(maps.Keys(files)); !slices.Equal(names, []string{"cluster.tar.age", "snowiz-backup.json"}) {
		t.Errorf("the build's folder holds %q", names)
	}
	for name, content := range files {
		if strings.Contains(content, password) || strings.Contains(content, "client-key-data") {
			t.Errorf("%s shows a secret", name)
		}
	}

	// A run needs no private key, to see either that the copy is current or that it is damaged.
	r.Check(os.Rename(key, key+".away"))
	wantBackupUnchanged(r, func() { r.Install().Exits(0) })
	r.Check(os.Truncate(filepath.Join(dir, "cluster.tar.age"), 900))
	r.Run("restore", backupDir(r), "--identity", key+".away", "--state-dir=new").Exits(1).Says(dir, "damaged")
	r.Install().Exits(0).Says("is damaged or incomplete")
	r.Check(os.Rename(key+".away", key))

	missing := r.Run("restore", backupDir(r), "--state-dir=new").Exits(2).Says("is encrypted to ssh-ed25519 SHA256:")
	r.Run("restore", backupDir(r), "--identity", key+".pub", "--state-dir=new").Exits(2).Says("it is a public key")
	r.Run("restore", backupDir(r), "--identity", locked, "--state-dir=new").Exits(2).Says("has a passphrase", "no terminal")
	followRestoreHint(r, missing).Exits(0)
	if passwordOf(r, "--state-dir=new") != password {
		t.Error("restore did not bring the newest build's password")
	}

	// A password that is cut short cannot be compared with the encrypted copy, only with its digest.
	r.Check(os.Truncate(cluster.Path(state.BuildFile(cluster.Facts().Seal.Build, state.Password)), 11))
	wantBackupUnchanged(r, func() {
		r.Run("credentials").Exits(1).Says("is damaged", "--identity "+key).Omits(password[:11])
		archive := filepath.Join(dir, "cluster.tar.age")
		whole := contentOf(r, archive)
		r.Check(os.Truncate(archive, 900))
		r.Install().Exits(3).Says("is damaged too", "moved the folder away")
		r.Check(os.WriteFile(archive, whole, 0o600))
		followRestoreHint(r, r.Install().Exits(3).Says("intact in the backup")).Exits(0).Says(state.Password)
		r.Install().Exits(0)
	})

	r.Check(os.Truncate(cluster.Path(state.FactsFile), 50))
	followRestoreHint(r, r.Run("status").Exits(1)).Exits(0)

	// A public key that has gone missing does not turn encryption off.
	r.Check(os.Remove(key + ".pub"))
	wantBackupUnchanged(r, func() {
		r.Install().Exits(2).Says("backup.recipients")
		r.Run("kubeconfig", "--merge").Exits(0).Says("backup.recipients cannot be read")
	})

	r.Answer("backup.recipients", "file:~/.ssh/locked.pub")
	r.Install().Exits(0).Says("will no longer open with ssh-ed25519")
	r.Run("restore", backupDir(r), "--identity", key, "--state-dir=last").Exits(2).Says("does not open", "--identity "+locked)
	term := inTerminal(t, r, "restore", backupDir(r), "--state-dir=last")
	term.at("The file of the private key", st.Enter)
	term.at("Passphrase of", "wrong", st.Enter)
	term.at("That is not it", " {open sesame", st.Enter)
	term.exits(0)
	if strings.Contains(term.Written(), "sesame") || passwordOf(r, "--state-dir=last") != password {
		t.Error("the passphrase was shown, or did not open the backup")
	}
}

func TestTwoWorkstationsShareAnEncryptedBackup(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	identity, err := age.GenerateX25519Identity()
	r.Check(err)
	key, laptop := "--identity="+filepath.Join(r.Home, "key.txt"), "--state-dir="+filepath.Join(r.Home, "laptop")
	r.Check(os.WriteFile(filepath.Join(r.Home, "key.txt"), []byte(identity.String()), 0o600))
	r.Answer("backup.recipients", identity.Recipient().String())
	r.Install().Exits(0)
	r.Run("restore", backupDir(r), key, laptop).Exits(0)
	wantBackupUnchanged(r, func() { r.Install(laptop).Exits(0) })
	refused := func(text string, commands ...[]string) {
		t.Helper()
		wantBackupUnchanged(r, func() {
			r.WritesNothing(func() {
				for _, command := range commands {
					r.Run(command...).Exits(3).Says(text, "snowiz restore "+backupDir(r)+" --identity")
				}
			})
		})
	}
	install, destroy, rebuild := []string{"--non-interactive", r.AnswersPath()}, []string{"destroy", "--yes"}, []string{"rebuild", "--yes"}

	changed := filepath.Join(r.Dir(), "changed.yaml")
	r.WriteAnswers(changed, "vm.onBoot", "false")
	r.Run("--non-interactive", changed, laptop).Exits(0)
	refused("the backup has changes that this state folder lacks", install, destroy, rebuild)
	r.Run("restore", backupDir(r), key).Exits(0)
	if !bytes.Contains(contentOf(r, r.Cluster("sno").Path(state.AnswersFile)), []byte("onBoot: false")) {
		t.Error("restore did not bring the other workstation's answers")
	}
	wantBackupUnchanged(r, func() { r.Run("--non-interactive", changed).Exits(0) })

	vm := r.OwnVMs()[0]
	r.Run("rebuild", "--yes", laptop).Exits(0)
	refused("has been rebuilt since", install, append(slices.Clone(install), "--only=local-dns"), destroy, rebuild, []string{"stop", "--yes"})

	// If the VM goes back to this build, that makes it the newest one again.
	r.Stage(func(w *world.World) { *w.VM(vm.ID) = *vm })
	r.Run("--non-interactive", changed, "--only=backup").Exits(0)
	r.Run("restore", backupDir(r), key, "--state-dir=new").Exits(0).Says(r.Cluster("sno").Facts().Seal.Build)
	r.Run("destroy", "--yes", laptop).Exits(3).Says("has been rebuilt since")

	// Without a backup, snowiz finds out from the VM.
	r.Check(os.RemoveAll(backupDir(r)))
	r.WritesNothing(func() {
		r.Run("rebuild", laptop).Exits(3).Says("has been rebuilt since")
		r.Run("destroy", laptop).Exits(3).Says("has been rebuilt since")
	})
}
