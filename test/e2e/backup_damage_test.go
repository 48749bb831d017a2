package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"snowiz/internal/backup"
	"snowiz/internal/state"
	"snowiz/internal/steps/backups"
	"snowiz/test/rig"
)

// editFacts changes a state file as no command would.
func editFacts(r *rig.Rig, change func(*state.Facts)) {
	cluster, err := state.Store{Root: r.StateDir()}.Open("sno", "a test")
	r.Check(err)
	defer cluster.Close()
	r.Check(cluster.Update(change))
}

func TestDamageThatOnlyADigestShowsNeverReachesTheBackup(t *testing.T) {
	t.Parallel()
	r := kubernetesLab(t)
	r.Answer("registry.enabled", "true", "proxmox.tokenSecret", labSecret(r, "proxmox-token"))
	r.Install().Exits(0)
	cluster := r.Cluster("sno")
	token := state.BuildFile(cluster.Facts().Seal.Build, state.BootstrapToken)
	whole := filesIn(r, cluster.Dir)
	mended := func(names ...string) {
		t.Helper()
		for _, name := range names {
			if string(contentOf(r, cluster.Path(name))) != whole[name] {
				t.Errorf("restore did not repair %s", name)
			}
		}
	}
	write := func(name, content string) { r.Check(os.WriteFile(cluster.Path(name), []byte(content), 0o600)) }

	// The second round is a folder of the first release, which has no digests.
	for _, forget := range []bool{false, true} {
		if forget {
			editFacts(r, func(f *state.Facts) { f.Digests = nil })
		}
		write(token, "abcdef.0123456789abcdef\n")
		write(state.RegistryPassword, whole[state.RegistryPassword][:11]+"\n")
		write("secrets/proxmox.tokenSecret", whole["secrets/proxmox.tokenSecret"][:11])
		wantBackupUnchanged(r, func() {
			r.WritesNothing(func() {
				refusal := r.Install().Exits(3).Says(token, state.RegistryPassword, "secrets/proxmox.tokenSecret")
				cutShort, _, _ := strings.Cut(whole[state.AnswersFile], "registry:")
				write(state.AnswersFile, cutShort)
				followRestoreHint(r, refusal).Exits(0).Says("is restored")
			})
		})
		mended(token, state.RegistryPassword, "secrets/proxmox.tokenSecret", state.AnswersFile)
	}
	r.Install().Exits(0)
	if !r.Cluster("sno").Facts().Digests.Match(token, []byte(whole[token])) {
		t.Error("the first run on a folder without digests did not record them")
	}

	write("secrets/notes.txt", "the user's own")
	r.Install("--only=backup").Exits(0)
	write("secrets/notes.txt", "edited")

	// There is a way to accept a deliberate change. A rebuild would keep the changed file, so it is refused too.
	write(state.RegistryPassword, whole[state.RegistryPassword][:11])
	wantBackupUnchanged(r, func() { r.Install("--skip-check=credentials").Exits(3).Says(state.RegistryPassword) })
	write(state.RegistryPassword, "my own")
	r.Run("credentials").Exits(1).Says(state.RegistryPassword, "--skip-check credentials")
	r.WritesNothing(func() { r.Run("rebuild", "--yes").Exits(3).Says(state.RegistryPassword).Omits("notes.txt") })
	r.Install("--skip-check=credentials").Exits(0)
	r.Run("restore", backupDir(r), "--state-dir=new").Exits(0)
	r.Run("credentials", "--state-dir=new").Exits(0).Says("my own")
}

func TestRestoreDoesNotTrustTheClockOrClaimTooMuch(t *testing.T) {
	t.Parallel()
	r := installed(t)
	// The first build was made under a clock that was far ahead.
	editFacts(r, func(f *state.Facts) { f.Seal.Time = time.Now().AddDate(50, 0, 0) })
	r.Install().Exits(0)
	r.Check(os.Rename(filepath.Join(backupDir(r), r.Cluster("sno").Facts().Seal.Build+"-sno"), filepath.Join(backupDir(r), "20990101-000000-000000")))
	r.Run("destroy", "--yes").Exits(0)
	r.Install().Exits(0)
	build := r.Cluster("sno").Facts().Seal.Build
	r.Run("restore", backupDir(r), "--state-dir=one").Exits(0).Says(build)

	place := backup.Location{Dir: backupDir(r)}
	kept, _, err := place.Read(t.Context(), build+"-sno", false)
	r.Check(err)
	snapshot, err := kept.Open(nil)
	r.Check(err)
	password := state.BuildFile(build, state.Password)
	snapshot.Files[password] = bytes.Repeat([]byte{0}, 23)
	summary, err := backups.Summarize(kept.Location, snapshot)
	r.Check(err)
	r.Check(kept.Location.Save(t.Context(), snapshot, summary, backup.Recipients{}))
	r.Run("restore", backupDir(r), "--state-dir=two").Exits(1).Says(password).Omits("restored")
	r.Run("restore", backupDir(r), "--state-dir=one").Exits(0)
	if passwordOf(r, "--state-dir=one") != passwordOf(r) {
		t.Error("the backup's damaged password replaced a whole one")
	}

	r.Check(os.Truncate(filepath.Join(kept.Location.Dir, "cluster.tar"), 0))
	r.Run("restore", backupDir(r), "--state-dir=three").Exits(1).Says(build, "is the newest")
}

func TestABackupOfTheFirstReleaseRestores(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	source, err := filepath.Abs(filepath.Join("testdata", "backup-v1"))
	r.Check(err)
	builds, err := filepath.Glob(filepath.Join(source, "2*"))
	if err != nil || len(builds) != 2 {
		t.Fatalf("the fixture has the builds %q: %v", builds, err)
	}
	r.Run("restore", source).Exits(0).Says(filepath.Base(builds[1])).Omits("Only its date")
	if passwordOf(r) != string(contentOf(r, builds[1], "kubeadmin-password")) {
		t.Error("the password is not the rebuilt cluster's")
	}
}
