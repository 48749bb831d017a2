package wizard

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/ui/prompt"
	st "snowiz/internal/ui/screen/screentest"
)

const review = "Nothing has been changed yet"

func TestFirstRunNeedsSevenTypedValues(t *testing.T) {
	s := newSession(t, "")
	s.selfSigned = true
	s.checks = func(*answers.Answers) []engine.Check {
		return []engine.Check{check("clock", engine.VerdictPass.Say("fine"), "proxmox.url")}
	}
	s.start(FromFirstPage)
	s.golden("cluster", "❯ OpenShift")
	s.Type(st.Enter, "sno", st.Enter, "Lab.Example.", enters(2), st.Paste(pullSecret))
	s.golden("access", "••••")
	s.Type(enters(2), "192.0.2.50/24", st.Enter, "192.0.3.1", st.Enter)
	s.golden("node-refused", "is outside")
	s.Type(st.Clear, enters(2), "pve.lab.example", st.Enter)
	s.golden("certificate", "Is this its SHA-256 fingerprint?")
	s.Type(st.Enter, "snowiz@pve!wizard", st.Enter, token, enters(2), st.Down)
	s.golden("place", "❯ tank")
	s.Type(enters(3))
	s.golden("vm", "Virtual processors")
	s.Type(enters(8))
	s.golden("review", review)
	s.Type(st.End, st.Up, st.Enter)
	s.golden("advanced", "Cluster ranges")
	s.Type(st.Escape)
	s.at(review, st.Down, st.Down, st.Enter)
	a := s.installs()
	if a.Cluster.Domain() != "sno.lab.example" || a.Node.Gateway.String() != "192.0.2.1" || a.Proxmox.Storage != "tank" || a.Proxmox.ISOStorage != "local" ||
		a.Proxmox.Fingerprint != fingerprint || a.Proxmox.TokenSecret.Reveal() != token || len(a.Cluster.SSHKeys) != 1 || s.result.Consent {
		t.Errorf("answers %+v, result %+v", a, s.result)
	}
}

func TestEnterAloneEndsTheDemoHoweverSlowTheLookUps(t *testing.T) {
	s := newSession(t, complete)
	s.demo, s.selfSigned = true, true
	inspect, release := s.world.Inspect, make(chan struct{})
	s.world.Inspect = func(ctx context.Context, e answers.Endpoint) (*Certificate, error) {
		<-release
		return inspect(ctx, e)
	}
	s.start(FromFirstPage)
	s.at("nothing real is installed", enters(60))
	s.Await("Connecting to https://pve.lab.example:8006")
	close(release)
	s.installs()
}

func TestKeysTypedAheadConfirmNoCertificate(t *testing.T) {
	s := newSession(t, complete)
	s.selfSigned = true
	inspect, release := s.world.Inspect, make(chan struct{})
	s.world.Inspect = func(ctx context.Context, e answers.Endpoint) (*Certificate, error) {
		<-release
		return inspect(ctx, e)
	}
	s.start(FromFirstPage)
	s.at("Distribution", enters(60))
	s.Await("Connecting to")
	close(release)
	s.at("Is this its SHA-256 fingerprint?", st.CtrlC)
	if err := s.wait(); !errors.Is(err, context.Canceled) || s.draft.Get("proxmox.fingerprint") != "" {
		t.Errorf("ended with %v and the fingerprint %q", err, s.draft.Get("proxmox.fingerprint"))
	}
}

func TestBackLeavesAnInvalidFirstField(t *testing.T) {
	s := newSession(t, "")
	s.start(FromFirstPage)
	s.at("Distribution", st.Down, st.Down, st.Enter, "k8s", st.Enter, "lab.example", enters(3), "not a host", st.Enter)
	s.at("✗", st.ShiftTab) // on a page of one field
	s.at("┃ SSH public keys", st.Escape)
	s.at("❯ Kubernetes", st.Escape)
	if err := s.wait(); !errors.Is(err, prompt.ErrBack) || s.saved.Get("host.ssh") != "not a host" {
		t.Errorf("ended with %v and the draft\n%s", err, s.saved.Marshal())
	}
}

func TestQuitKeepsWhatWasTypedAndTheDraftGoesOn(t *testing.T) {
	s := newSession(t, "")
	s.start(FromFirstPage)
	s.at("Distribution", st.Down, st.Enter, "sno", st.Enter, "lab.example", enters(4), "192.0.2.")
	s.at("Address         192.0.2.", st.CtrlC)
	if err := s.wait(); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	s.draft = s.saved
	s.start(FromFirstMissing)
	s.at("Address         192.0.2.", "50/24", enters(3))
	s.Await("Proxmox login")
}

func TestPullSecretPastedKeyByKeyStaysHidden(t *testing.T) {
	s := newSession(t, strings.Replace(complete, `, pullSecret: "file:~/pull-secret.json"`, "", 1))
	pretty := "{\r\t\"auths\": {\r" + strings.Repeat("\r"+strings.Repeat(" ", 250), 20) + "\"quay.io\": {\r\"auth\": \"dXNlcjpzZWNyZXQtbWFya2Vy\"}\r}\r}"
	s.start(OnlyMissing)
	s.at("┃ Pull secret", pretty[:40])
	s.at("paste the rest", pretty[40:], enters(2))
	s.at(review, st.Enter)
	if got := s.installs().Cluster.PullSecret.Reveal(); got != pullSecret {
		t.Errorf("pull secret %q", got)
	}
}

func TestPasteIsWholeClearsTheErrorAndKeepsSecretsOut(t *testing.T) {
	s := newSession(t, "")
	s.start(FromFirstPage)
	s.at("Distribution", enters(2))
	s.at("Cluster name is missing", st.Paste(pullSecret))
	s.at("does not belong in this field", st.Paste(strings.Repeat("a", 5000)+"z\n"))
	st.Hides(t, s.Await("aaaz"), "✗", "auths")
	s.Type(st.CtrlC)
	if _ = s.wait(); len(s.saved.Get("cluster.name")) != 5001 {
		t.Errorf("%d characters arrived", len(s.saved.Get("cluster.name")))
	}
}

func TestFailedAndEmptyListsCanBeRetriedOrTyped(t *testing.T) {
	s := newSession(t, strings.Replace(complete, " node: pve1,", "", 1))
	var calls atomic.Int32
	s.world.Lists["proxmox.node"] = List{Of: "nodes", Load: func(ctx context.Context, _ *answers.Answers) ([]prompt.Option, error) {
		switch calls.Add(1) {
		case 1:
			<-ctx.Done()
			return nil, ctx.Err()
		case 2:
			return nil, engine.Failed("Proxmox refused the token").WithHint("check its secret")
		}
		return nil, nil
	}}
	s.start(OnlyMissing)
	s.at("Listing the nodes", st.Escape)
	s.at("❯ Fix the answers", st.Enter)
	s.golden("list-failed", "check its secret")
	s.Type(st.Down, st.Enter)
	s.at("shows this token no nodes", st.End, st.Enter, "pve7", enters(4))
	s.at(review, st.Enter)
	if got := s.installs().Proxmox.Node; got != "pve7" {
		t.Errorf("node %q", got)
	}
}

func sizeChecks(a *answers.Answers) []engine.Check {
	size := engine.VerdictPass.Say("enough")
	if a.VM.Cores < 8 {
		size = engine.VerdictStop.Say("the VM has %d cores; 4.20 needs 8", a.VM.Cores).WithHint("set vm.cores to 8")
	}
	return []engine.Check{check("size", size, "cluster.version", "vm.cores", "vm.cpu"),
		check("resolver", engine.VerdictNotChecked.Say("192.0.2.1 is out of reach"), "node.nameservers")}
}

func TestCheckStopsOnItsPageAndIsCorrectedThere(t *testing.T) {
	s := newSession(t, complete)
	s.checks = sizeChecks
	s.start(FromFirstPage)
	s.at("Distribution", enters(9))
	s.Await("Proxmox login", "not checked: 192.0.2.1 is out of reach")
	s.Type(enters(7), "4", enters(4))
	s.golden("check-stops", "Change the answers")
	s.Type(st.Enter)
	s.Await("4.20 needs 8", "┃ Cores")
	s.Type(st.Clear, enters(8))
	s.at(review, st.Enter)
	if a := s.installs(); a.VM.Cores != 8 || s.result.SkipChecks != nil {
		t.Errorf("%d cores, %+v", a.VM.Cores, s.result)
	}
}

func TestCorrectingStartsAtTheFieldThatAFindingNames(t *testing.T) {
	s := newSession(t, complete)
	s.checks = func(*answers.Answers) []engine.Check {
		return []engine.Check{check("release", engine.VerdictStop.Say("there is no such release").WithHint("set cluster.version"), "cluster.version")}
	}
	s.start(FromFirstPage)
	s.at("Distribution", enters(4))
	s.at("Change the answers", st.Enter)
	s.Await("┃ Version")
}

func TestAStopThatSkippingCannotHelpOffersNoInstall(t *testing.T) {
	s := newSession(t, complete)
	frozen := engine.Outcome{Verdict: engine.VerdictStop, Text: "node.address is frozen", Unskippable: true}
	s.checks = func(*answers.Answers) []engine.Check { return []engine.Check{check("frozen", frozen)} }
	s.start(OnlyMissing)
	st.Hides(t, s.Await("is frozen", "❯ Check again", "Save and quit"), "Install")
}

func TestReviewOfAnExistingVMAndTheWayBackFromAnAdvancedPage(t *testing.T) {
	s := newSession(t, complete+"vm: {existing: spare}")
	s.start(OnlyMissing)
	st.Hides(t, s.Await(review, "spare, with its own cores", "Save and quit"), "8 cores", "vmbr0")
	s.Type(st.End, st.Up, st.Enter, st.Down, st.Enter)
	s.at("shift+tab", st.Escape)
	st.Hides(t, s.Await("Advanced settings", "Cluster ranges"), "Save and quit")
}

func TestGoingPastAStopSkipsThatCheckOnly(t *testing.T) {
	s := newSession(t, complete+"vm: {cores: 4}")
	s.checks = sizeChecks
	s.start(OnlyMissing)
	s.at("❯ Check again", st.End, strings.Repeat(st.Up, 5), enters(5))
	s.at("Go on regardless", st.End, st.Enter)
	s.at("❯ Install", st.Enter)
	if s.installs(); !slices.Equal(s.result.SkipChecks, []string{"size"}) {
		t.Errorf("%+v", s.result)
	}
}

func TestReviewSpellsOutConsentAboveAnyNumberOfWarnings(t *testing.T) {
	s := newSession(t, complete)
	s.checks = func(*answers.Answers) []engine.Check {
		checks := slices.Repeat([]engine.Check{check("room", engine.VerdictWarn.Say("little room").WithHint("make some"))}, 10)
		return append(checks, check("dns-conflict", engine.VerdictAsk.Say("api.sno.lab.example is 192.0.2.9, and will become 192.0.2.50")))
	}
	s.start(OnlyMissing)
	s.golden("review-consent", "Confirm and install")
	s.Type(st.PageDown, st.PageDown, st.PageDown)
	s.at("0 checks passed", st.Enter)
	if s.installs(); !s.result.Consent {
		t.Errorf("%+v", s.result)
	}
}

func TestChangeFromTheReviewMovesDefaultsAndAsksWhatItOpens(t *testing.T) {
	s := newSession(t, complete)
	s.start(OnlyMissing)
	s.at(review, st.Down, st.Enter, st.Up, enters(4))
	s.at("┃ Existing host", st.Enter)
	s.at(review, st.End, st.Enter)
	if err := s.wait(); err != nil || s.result.Install || s.saved.Get("cluster.version") != answers.KubernetesStream {
		t.Errorf("ended with %+v, %v and the draft\n%s", s.result, err, s.saved.Marshal())
	}
}

func TestNodeInsideThePodRangeCanReachThatRange(t *testing.T) {
	s := newSession(t, strings.ReplaceAll(complete, "192.0.2.", "10.129.0."))
	s.start(OnlyMissing)
	s.at("open Cluster ranges", enters(2), "10.64.0.0/14", enters(5))
	s.at(review, st.Enter)
	if got := s.installs().Network.Pods[0].String(); got != "10.64.0.0/14" {
		t.Errorf("pods %s", got)
	}
}

func TestValueOfSeveralLinesSurvivesEnter(t *testing.T) {
	s := newSession(t, strings.Replace(complete, "cluster: {", `cluster: {sshKeys: "`+publicKey+`\n`+publicKey+`2", `, 1))
	s.start(FromFirstPage)
	s.at("Distribution", enters(24))
	s.at(review, st.Enter)
	if got := s.installs().Cluster.SSHKeys; len(got) != 2 {
		t.Errorf("keys %q", got)
	}
}

func TestFailedSaveIsToldAndLosesNothing(t *testing.T) {
	s := newSession(t, complete)
	s.world.Save = func() error { return errors.New("no space left on device") }
	s.start(FromFirstPage)
	s.at("Distribution", enters(4))
	s.at("the draft was not saved: no space left", st.CtrlC)
	if err := s.wait(); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("ended with %v", err)
	}
}

func TestLinePrompts(t *testing.T) {
	s := newSession(t, "")
	s.lines, s.selfSigned = true, true
	long := strings.Replace(pullSecret, "{", "{\r"+strings.Repeat(" ", 6000), 1)
	s.start(FromFirstPage)
	s.at("Distribution [1]:", "\rmy_sno\r")
	s.at("error:", "wrong\r<\r")
	s.at("Cluster name [wrong]:", "sno\rlab.example\r\r")
	s.at("Pull secret: From")
	s.at("NAME.\nPull secret:", long, st.Enter)
	s.at("SSH public keys [file:~/.ssh/id_ed25519.pub]:", "-\r192.0.2.50/24\r\r\rpve.lab.example\r1\rsnowiz@pve!wizard\r")
	s.at("NAME.\nToken secret:", token, st.Enter)
	s.at("Node [1]:", "\rtank\r", enters(11))
	a := s.installs()
	if a.Cluster.Name != "sno" || a.Cluster.SSHKeys != nil || a.Cluster.PullSecret.Reveal() != pullSecret || a.Proxmox.Storage != "tank" {
		t.Errorf("answers %+v", a)
	}
	if strings.Contains(s.Written(), "\x1b") {
		t.Errorf("an escape sequence in %q", s.Written())
	}
}

func TestEndOfInputIsNoAnswer(t *testing.T) {
	s := newSession(t, "")
	s.lines = true
	s.start(FromFirstPage)
	s.at("Distribution [1]:", "\rsno\r\x04")
	if err := s.wait(); engine.HintOf(err) == "" || s.result.Install || s.saved.Get("cluster.name") != "sno" {
		t.Errorf("ended with %+v, %v", s.result, err)
	}
}
