package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	st "snowiz/internal/ui/screen/screentest"
	"snowiz/test/rig"
)

const backHome = "Press Enter to go back to sno"

func downs(n int) string { return strings.Repeat(st.Down, n) }

func TestEachCommandOfTheHomeComesBackToIt(t *testing.T) {
	t.Parallel()
	r := installed(t)
	term := inTerminal(t, r)
	term.at("● healthy", st.Enter)
	term.Await(passwordOf(r), backHome)
	term.Type(st.Enter)

	term.at("● healthy", "3")
	term.at("❯ Take a snapshot", st.Enter, "clean", st.Enter)
	term.at("Take the snapshot clean", "y", st.Enter)
	term.at("The snapshot clean of sno.lab.example is taken", st.Enter)

	term.at("1, the last today", "2")
	term.at("❯ Apply", downs(6), st.Enter)
	term.at("Virtual processors", st.Enter, st.Clear, "40GiB", enters(3))
	term.at("Memory: 32GiB → 40GiB", st.Enter)
	term.at("Restart the cluster now?", "n", st.Enter)
	term.at(backHome, st.Enter)

	term.at("wait for a restart", "5")
	term.at("❯ Stop it", st.Enter)
	term.at("Stop sno.lab.example now?", "y", st.Enter)
	term.at("sno.lab.example is off", st.Enter)
	term.at("switched off", "5")
	term.at("is up and healthy", st.Enter)
	st.Hides(t, term.Await("● healthy"), "wait for a restart")

	term.Type("6")
	term.at("❯ Status", downs(8), st.Enter)
	r.WritesNothing(func() {
		term.at("Type sno to confirm", "y", st.Enter)
		term.at("the name sno was not typed", st.Enter)
		term.at("● healthy", "q")
		term.exits(0)
	})
}

func TestTheWizardRebuildsForAFrozenAnswer(t *testing.T) {
	t.Parallel()
	r := installed(t)
	password := passwordOf(r)
	r.Answer("node.nameservers", "192.0.2.1, 192.0.2.2")
	term := inTerminal(t, r, r.AnswersPath())
	st.Hides(t, term.Await("192.0.2.1 → 192.0.2.1, 192.0.2.2", "Erase and install again"), "--answers")
	term.Type(st.Down, st.Enter)
	term.at("Type sno to confirm", "sno", st.Enter)
	term.exits(0)
	if passwordOf(r) == password {
		t.Error("the cluster was not rebuilt")
	}
}

func TestTheWizardProposesThreeControlPlanesAndFetchesTheToolsMeanwhile(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("vm.memory", "16GiB")
	term := inTerminal(t, r, r.AnswersPath())
	term.Await(atReview, "download into the cache meanwhile")
	r.Await("the tools", func() bool {
		found, _ := filepath.Glob(filepath.Join(r.CacheDir(), "tools", "*", "openshift-install"))
		return found != nil
	})
	term.Type(st.End, strings.Repeat(st.Up, 4), st.Enter)
	term.at("❯ Done", st.Down, st.Enter)
	term.at("on: choose", st.Enter)
	term.at("off: the cluster", st.Enter)
	term.Await("cp2", "192.0.2.51", "cp3", "192.0.2.52", "API 192.0.2.53, ingress 192.0.2.54")
	term.Type(st.Down, st.Enter)
	term.at("┃ Name", enters(4), "8GiB", enters(3))
	term.at("worker, 192.0.2.55, 8GiB", "\x1b[H", st.Enter)
	term.at("❯ Go on", st.Enter) // past the warning that all share one Proxmox node
	term.at(atReview, st.Enter)
	term.exits(0)
	r.Run("status", "--check").Exits(0).Says("4 of 4 Ready", "worker1")
}

func TestATypedPathInADraftStartsFromTheWorkingFolder(t *testing.T) {
	t.Parallel()
	r, token := quitWithDraft(t)
	r.Check(os.WriteFile(filepath.Join(r.Home, "token.txt"), []byte(token), 0o600))
	term := inTerminal(t, r)
	term.at("❯ Go on with the draft sno", st.Enter)
	term.at("memory free", st.Escape)
	term.at("Proxmox login", enters(2), "file:token.txt", st.Enter)
	term.at("memory free", st.CtrlC)
	term.exits(130)
	if got := stateFilesWith(t, r, "file:"+filepath.Join(r.Home, "token.txt")); len(got) != 1 {
		t.Errorf("the path is in %q", got)
	}
}
