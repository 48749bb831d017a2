//go:build integration

package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/lab"
	"snowiz/test/rig"
)

// releasedCommit is the first release. Today's snowiz must go on with whatever it installed.
const releasedCommit = "ef67765ec4113ef6c00868faad5c13fa0d8bb126"

// releasedInstall is an install by the released snowiz.
type releasedInstall struct {
	name string
	// edits change the lab's answers file: old text, new text, and so on. They work on text,
	// because today's answers package might write something that the release cannot read.
	edits []string
	// killAt is the lab's point at which the install is killed, if it is left unfinished.
	killAt string
	// noCredentials means that it was killed before it had a kubeconfig to show.
	noCredentials bool
}

func releasedInstalls() []releasedInstall {
	const vm = "vm:\n  cores: 8\n  memory: 32GiB\n  disk: 120GiB\n"
	const mirrors = "image: {mirrors: [{source: quay.io/openshift-release-dev, mirrors: [registry.lab.example/openshift-release-dev]}]}\n"
	kubernetes := []string{"distribution: openshift", "distribution: kubernetes", `"4.20"`, `"1.34"`, "  pullSecret:", "  # pullSecret:"}
	return []releasedInstall{
		{name: "OpenShift with registry and mirrors", edits: []string{vm, vm + "registry: {enabled: true}\n" + mirrors}},
		{name: "Kubernetes", edits: slices.Concat(kubernetes, []string{vm, ""})},
		{name: "Kubernetes with registry", edits: slices.Concat(kubernetes, []string{vm, "registry: {enabled: true}\n"})},
		{name: "existing VM", edits: []string{vm, "vm: {existing: spare}\n"}},
		{name: "OpenShift killed after boot", killAt: "after:proxmox:POST:/api2/json/nodes/pve1/qemu/102/status/start#1"},
		{name: "OpenShift killed before the seal", killAt: "after:proxmox:POST:/api2/json/nodes/pve1/storage/local/upload#1", noCredentials: true},
		{name: "Kubernetes killed in kubeadm", edits: slices.Concat(kubernetes, []string{vm, ""}), killAt: "after:ssh:POST:/phases#1", noCredentials: true},
	}
}

// TestCompatibility installs with the released snowiz, in a lab that it made, and goes on with today's.
func TestCompatibility(t *testing.T) {
	released := buildReleased(t)
	rig.Build(t)
	for _, install := range releasedInstalls() {
		t.Run(install.name+"/from its state folder", func(t *testing.T) {
			t.Parallel()
			c := install.run(t, released)
			c.wantSameCredentials()
			c.takeOver()
			c.loseStateAndRestore() // from the backup as today's snowiz has left it
			c.wantQuietRerun()
			c.destroy()
		})
		if install.noCredentials {
			continue
		}
		t.Run(install.name+"/from its backup", func(t *testing.T) {
			t.Parallel()
			c := install.run(t, released)
			c.loseStateAndRestore()
			c.takeOver()
			c.destroy()
		})
	}
}

// buildReleased builds the released commit, or skips the test in a clone that lacks it.
func buildReleased(t *testing.T) string {
	if err := exec.CommandContext(t.Context(), "git", "cat-file", "-e", releasedCommit+"^{commit}").Run(); err != nil {
		t.Skipf("this clone does not have the released commit %s: %v", releasedCommit, err)
	}
	checkout, dir := strings.TrimSpace(outputIn(t, ".", "git", "rev-parse", "--show-toplevel")), t.TempDir()
	outputIn(t, checkout, "git", "archive", "--output", filepath.Join(dir, "source.tar"), releasedCommit)
	outputIn(t, dir, "tar", "-xf", "source.tar")
	outputIn(t, dir, "go", "build", "-trimpath", "-buildvcs=false", "-o", "snowiz-released", "./cmd/snowiz")
	return filepath.Join(dir, "snowiz-released")
}

// inheritedCluster is what the released snowiz has left behind. Its Rig runs today's.
type inheritedCluster struct {
	*rig.Rig
	finished    bool
	worldBefore string
	credentials *shownCredentials // nil until there are any
}

// shownCredentials is what the commands `credentials` and `kubeconfig` print.
type shownCredentials struct {
	fields     credentialFields
	kubeconfig string
}

// credentialFields leaves out the registry's login command, which is advice and may be reworded.
type credentialFields struct {
	API, Console, User, Password, Kubeconfig string
	Registry                                 struct{ Host, CA, User, Password string }
}

func readCredentials(run func(...string) rig.Result) *shownCredentials {
	fields := rig.JSON[credentialFields](run("credentials", "--output=json").Exits(0))
	// The lasting path is a link, which must lead to the file that a release named.
	if file, err := filepath.EvalSymlinks(fields.Kubeconfig); err == nil {
		fields.Kubeconfig = file
	}
	return &shownCredentials{fields, run("kubeconfig").Exits(0).Stdout}
}

func (install releasedInstall) run(t *testing.T, released string) *inheritedCluster {
	home := t.TempDir()
	dir := filepath.Join(home, "lab")
	r := &rig.Rig{T: t, Home: home, Flags: []string{"--demo=" + dir, "--demo-time=0", "--stall-timeout=1m"}}
	runReleased := func(args ...string) rig.Result {
		cmd := r.Command(args...)
		cmd.Path, cmd.Env = released, append(cmd.Env, "SNOWIZ_LAB_KILL="+install.killAt)
		return r.Start(cmd)()
	}
	runReleased("validate").Exits(0) // any command makes the lab
	var err error
	r.Lab, err = lab.Open(lab.Options{Dir: dir})
	r.Check(err)
	t.Cleanup(func() { _ = r.Close() })

	data, err := os.ReadFile(r.AnswersPath())
	r.Check(err)
	text := string(data)
	for edit := range slices.Chunk(install.edits, 2) {
		if !strings.Contains(text, edit[0]) {
			t.Fatalf("the released lab's answers lack %q:\n%s", edit[0], text)
		}
		text = strings.Replace(text, edit[0], edit[1], 1)
	}
	r.Check(os.WriteFile(r.AnswersPath(), []byte(text), 0o600))

	c := &inheritedCluster{Rig: r, finished: install.killAt == "", worldBefore: r.Inventory()}
	exitCode := 0
	if !c.finished {
		exitCode = -1
	}
	runReleased("--yes", "--non-interactive", r.AnswersPath()).Exits(exitCode)
	if !install.noCredentials {
		c.credentials = readCredentials(runReleased)
	}
	return c
}

// takeOver is the first install run of today's snowiz. It may write only to finish an unfinished install.
func (c *inheritedCluster) takeOver() {
	c.T.Helper()
	if !c.finished {
		c.Install().Exits(0)
		if vms := c.OwnVMs(); len(vms) != 1 {
			c.T.Errorf("finishing the install left %d VMs", len(vms))
		}
	}
	if c.credentials == nil {
		c.credentials = readCredentials(c.Run)
	}
	c.wantQuietRerun()
}

// wantQuietRerun runs the install again, and expects no write, the same credentials, and a cluster that accepts them.
func (c *inheritedCluster) wantQuietRerun() {
	c.T.Helper()
	c.WritesNothing(func() { c.Install().Exits(0) })
	c.wantSameCredentials()
	if status := rig.JSON[struct{ State, Node string }](c.Run("status", "--output=json").Exits(0)); status.State != "installed" || status.Node != "Ready" {
		c.T.Errorf("the status is %+v, want installed and Ready", status)
	}
}

func (c *inheritedCluster) wantSameCredentials() {
	c.T.Helper()
	if c.credentials == nil {
		return
	}
	now := readCredentials(c.Run)
	if now.fields != c.credentials.fields {
		c.T.Errorf("the credentials were\n%+v\nand are now\n%+v", c.credentials.fields, now.fields)
	}
	if was, is := clientIdentity(c.credentials.kubeconfig), clientIdentity(now.kubeconfig); len(was) != 2 || !slices.Equal(was, is) {
		c.T.Errorf("the kubeconfig's certificate and key were\n%s\nand are now\n%s", was, is)
	}
}

// clientIdentity returns a kubeconfig's client certificate and key. The rest may change: an install adds the ingress CA as it ends.
func clientIdentity(kubeconfig string) []string {
	return regexp.MustCompile(`client-(certificate|key)-data: [\w+/=]+`).FindAllString(kubeconfig, -1)
}

func (c *inheritedCluster) loseStateAndRestore() {
	c.T.Helper()
	c.Check(os.RemoveAll(c.StateDir()))
	c.WritesNothing(func() { c.Run("restore", filepath.Join(c.Dir(), "backup")).Exits(0) })
	c.wantSameCredentials()
}

func (c *inheritedCluster) destroy() {
	c.T.Helper()
	c.Run("destroy", "--yes").Exits(0)
	if now := c.Inventory(); now != c.worldBefore {
		c.T.Errorf("destroy left the world as\n%s\nwant\n%s", now, c.worldBefore)
	}
}
