package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	st "snowiz/internal/ui/screen/screentest"
	"snowiz/test/rig"
)

const (
	// stallInstall keeps an install in its wait for as long as the flag is given.
	stallInstall = "--demo-fault=validation-stall"
	waiting      = "✓ Boot  "
	atReview     = "Nothing has been changed yet"
	finished     = "sno.lab.example runs OpenShift"
	// enoughEnters is more Enters than the demo has questions.
	enoughEnters = 60
)

func labSecret(r *rig.Rig, name string) string {
	data, err := os.ReadFile(filepath.Join(r.Dir(), "secrets", name))
	r.Check(err)
	return strings.TrimSpace(string(data))
}

// stateFilesWith lists the files of the state folder that hold a text. None may be open to others.
func stateFilesWith(t *testing.T, r *rig.Rig, text string) (names []string) {
	r.Check(fs.WalkDir(os.DirFS(r.StateDir()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.Type() == fs.ModeSymlink {
			return nil
		}
		if info, err := entry.Info(); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is open to others: %v", name, err)
		}
		if data, _ := os.ReadFile(filepath.Join(r.StateDir(), name)); strings.Contains(string(data), text) {
			names = append(names, name)
		}
		return nil
	}))
	return names
}

func TestFormsThenKillThenResume(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	token, pullSecret := labSecret(r, "proxmox-token"), labSecret(r, "pull-secret.json")
	r.Check(os.WriteFile(r.AnswersPath(), []byte("{}\n"), 0o600)) // so that nothing is prefilled

	term := inTerminal(t, r, stallInstall)
	term.at("Distribution", st.Enter, "sno", st.Enter, "lab.example", enters(2))
	term.at("┃ Pull secret", st.Paste(pullSecret), enters(2))
	term.at("┃ Address", "192.0.2.21/24", enters(3))
	term.Await("✗", "192.0.2.21", "Change the answers") // a host of the lab has that address
	term.Type(st.Enter, st.Clear, "192.0.2.50/24", enters(3))
	term.at("Proxmox login", "pve.lab.example", st.Enter)
	term.at("SHA-256 fingerprint", st.Enter, "snowiz@pve!wizard", st.Enter, token, st.Enter)
	term.at("memory free", st.Enter)
	term.at("free, lvmthin", enters(3))
	term.at("Virtual processors", enters(3), "40", st.Enter)
	term.at("┃ Local DNS", st.Down, enters(4))
	term.at("The firewall's", "gate.lab.example", st.Enter)
	term.at("SHA-256 fingerprint", st.Enter, labSecret(r, "opnsense-key"), st.Enter, labSecret(r, "opnsense-secret"), enters(2))
	term.Await(atReview)
	if writes := r.Writes(); len(writes) > 0 {
		t.Errorf("before the review: %q", writes)
	}
	term.Type(st.Enter)
	term.Await(waiting, "Validate", "nothing real is installed")
	r.Check(term.cmd.Process.Kill())
	term.exits(-1)

	again := inTerminal(t, r)
	st.Hides(t, again.Await("❯ Resume sno.lab.example", "ctrl+c"), "draft")
	again.Type(st.Enter)
	again.exits(0)
	again.Await(finished, "https://api.sno.lab.example:6443")
	if uploads := strings.Count(strings.Join(r.Writes(), "\n"), "/upload"); len(r.OwnVMs()) != 1 || uploads != 1 {
		t.Errorf("%d VMs and %d uploads", len(r.OwnVMs()), uploads)
	}
	if strings.Contains(term.Written()+again.Written(), token) {
		t.Error("the token's secret reached the terminal")
	}
	if got := strings.Join(stateFilesWith(t, r, token), " "); got != "clusters/sno/secrets/proxmox.tokenSecret" {
		t.Errorf("the token's secret is in %s", got)
	}
	r.WritesNothing(func() { r.Run("--non-interactive", r.Cluster("sno").Path(state.AnswersFile)).Exits(0) })
}

func TestEnterAloneEndsTheDemoAndTheClusterIsThenOffered(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	term := inTerminal(t, r)
	term.Type(enters(enoughEnters)) // before there is even a screen
	term.exits(0)
	term.Await(finished)
	if all := term.Written(); !strings.Contains(all, "\n\a") || !strings.Contains(all, " · snowiz sno.lab.example") {
		t.Error("no bell, or no progress in the window's title")
	}

	term = inTerminal(t, r)
	term.at("● healthy", "6")
	term.at("❯ Status", st.End, st.Up, st.Enter)
	term.at("❯ sno.lab.example", st.Down, st.Enter)
	term.Await("Distribution", "lab.example") // from the earlier cluster, which gives no name
	term.Type(st.Enter, "sno", enters(3))
	term.Await("there is a cluster named sno already", "❯ Change the answers")
	term.Type(st.End, st.Enter)
	term.at("┃ Pull secret", st.Escape, st.Escape)
	term.at("Go on with the draft", st.End, st.Enter)
	term.at("❯ sno.lab.example", st.Enter)
	term.at("● healthy", st.Escape)
	term.at("New cluster", st.CtrlC)
	term.exits(130)
}

// quitWithDraft quits a wizard that started from a file, just after the token was typed.
func quitWithDraft(t *testing.T) (*rig.Rig, string) {
	t.Helper()
	r := rig.New(t)
	token := labSecret(r, "proxmox-token")
	r.Answer("proxmox.tokenSecret", "", "proxmox.storage", "")
	term := inTerminal(t, r, r.AnswersPath())
	term.at("Proxmox login", enters(2), token, st.Enter)
	term.at("memory free", st.CtrlC)
	term.exits(130)
	return r, token
}

func TestDraftSurvivesAQuitAndItsFileInstalls(t *testing.T) {
	t.Parallel()
	r, token := quitWithDraft(t)
	if got := strings.Join(stateFilesWith(t, r, token), " "); got != "drafts/sno/secrets/proxmox.tokenSecret" {
		t.Errorf("the token's secret is in %s", got)
	}

	term := inTerminal(t, r)
	term.at("❯ Go on with the draft sno", st.Enter)
	term.at("memory free", enters(4+4+4+4+4+1)) // the pages from here to the review
	term.at(atReview, st.End, st.Enter)
	term.exits(0)
	term.Await("The answers are saved")
	if writes := r.Writes(); len(writes) > 0 {
		t.Errorf("the wizard wrote: %q", writes)
	}
	r.Run("--non-interactive", filepath.Join(r.StateDir(), "drafts", "sno", state.AnswersFile)).Exits(0).Says(finished)
}

func TestAFileOffersItsDraftAndNeverReplacesIt(t *testing.T) {
	t.Parallel()
	r, token := quitWithDraft(t)

	term := inTerminal(t, r, r.AnswersPath())
	term.at("❯ Go on with the draft sno", st.End, st.Enter)
	term.at("Proxmox login", enters(2), "another-secret", st.CtrlC)
	term.exits(130)
	for text, want := range map[string]string{token: "sno", "another-secret": "sno.2"} {
		if got := strings.Join(stateFilesWith(t, r, text), " "); got != "drafts/"+want+"/secrets/proxmox.tokenSecret" {
			t.Errorf("the secret of the draft %s is in %q", want, got)
		}
	}
}

func TestConsentInTheReviewChangesAForeignRecord(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Stage(func(w *world.World) {
		w.Records = append(w.Records, &world.Record{Kind: world.Public, ID: "77", Host: "api.sno", Domain: "lab.example", Type: "A", Value: "203.0.113.9", TTL: 300, Foreign: true})
	})
	term := inTerminal(t, r, r.AnswersPath())
	term.Await("203.0.113.9", "❯ Confirm and install")
	term.Type(st.Enter)
	term.exits(0)
	if strings.Contains(r.Inventory(), "203.0.113.9") {
		t.Error("the record is unchanged")
	}
}

func TestTokenWithoutRightsGetsItsCommands(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Stage(func(w *world.World) { w.Proxmox.Token.TokenACL = nil })
	r.Answer("proxmox.storage", "")
	term := inTerminal(t, r, r.AnswersPath())
	term.at("❯ pve1", st.Enter)
	term.at("Proxmox lists no storages", st.End, st.Enter)
	term.exits(3)
	term.Await("\npveum acl modify /sdn/zones/localnetwork/vmbr0/40")
}

func TestTheMenuAsksBeforeItResumesARebuild(t *testing.T) {
	t.Parallel()
	r := installed(t)
	password := passwordOf(r)
	r.Run("rebuild", "--yes", "--demo-fault=upload-413").Exits(1)
	term := inTerminal(t, r)
	term.at("❯ Resume rebuilding sno.lab.example", st.Enter)
	term.at("Type sno to confirm", "sno", st.Enter)
	term.exits(0)
	if passwordOf(r) == password {
		t.Error("the cluster was not rebuilt")
	}
}

func TestClosedTerminalLosesNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	term := inTerminal(t, r)
	term.at("Distribution", st.Enter, st.Clear, "edge", enters(3))
	term.at("┃ Pull secret")
	r.Check(term.window.Close())
	term.exits(130)

	term = inTerminal(t, r, stallInstall)
	term.at("❯ Go on with the draft edge", enters(enoughEnters))
	term.Await(waiting, "Validate")
	r.Check(term.window.Close())
	term.exits(130)

	term = inTerminal(t, r)
	term.at("❯ Resume edge.lab.example", st.Enter)
	term.exits(0)
}

func TestPanesFollowAResizeAndQuitOnQ(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	term := inTerminal(t, r, stallInstall, r.AnswersPath())
	term.Await(atReview)
	term.resize(60, 12)
	term.at("scrolls through all", st.Enter)
	term.Await(waiting, "Validate")
	term.resize(140, 40)
	term.Await("╰" + strings.Repeat("─", 54) + "╯╰")
	term.Type("/vm 102")
	term.at("found", st.Enter, "q")
	term.exits(130)
	term.Await("stopped", "Run the same command again")
}

func TestDumbTerminalGetsLinePrompts(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	token := labSecret(r, "proxmox-token")
	r.Answer("proxmox.tokenSecret", "")
	r.Env = []string{"TERM=dumb"}
	term := inTerminal(t, r, r.AnswersPath())
	term.at("Address [", enters(2))
	term.at("NAME.\nToken secret:", token, st.Enter)
	term.at("Choice [1]:", st.Enter)
	term.exits(0)
	term.Await(finished)
	if all := term.Written(); strings.Contains(all, "\x1b") || strings.Contains(all, token) {
		t.Errorf("an escape sequence, or the secret, in %q", all)
	}
}

func TestWizardWithoutATerminalSaysWhatToDo(t *testing.T) {
	t.Parallel()
	rig.New(t).Run().Exits(2).Says("needs a terminal", "--non-interactive")
}
