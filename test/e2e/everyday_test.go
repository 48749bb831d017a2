package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	st "snowiz/internal/ui/screen/screentest"
	"snowiz/test/rig"
)

func TestEverydayCommands(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	token := labSecret(r, "proxmox-token")
	r.Answer("proxmox.tokenSecret", token)
	closing := r.Run("apply", r.AnswersPath(), "-o", "json").Exits(0).Events(engine.KindDone)
	fields := closing[len(closing)-1].Fields
	if fields["version"] != "4.20.33" || fields["api"] != "https://api.sno.lab.example:6443" {
		t.Errorf("the summary has %v", fields)
	}
	r.WritesNothing(func() {
		r.Run("version").Exits(0).Says("snowiz ")
		r.Run("status", "SNO.lab.example.", "--check").Exits(0).Says("installed, healthy", "192.0.2.50", "https://console-")
		r.Run("status", "sno.other.example").Exits(2)
		r.Run("status", "-o", "yaml").Exits(0).Says("\nhealthy: true\n")
		r.Run("destroy", "--dry-run").Exits(0).Says("delete VM 102", "Nothing was changed")
		r.Run("ssh", "--", "uptime").Exits(0).Says("core@192.0.2.50 uptime")
		r.Run("ssh", "--node", "nobody").Exits(2).Says("choose from sno")
		r.Run("__complete", "status", "").Says("sno\n")
	})

	inShell := func() string {
		out, err := exec.CommandContext(t.Context(), "sh", "-ec", r.Run("env").Exits(0).Stdout+`command -v oc; echo "$KUBECONFIG"; cat "$KUBECONFIG"`).Output()
		r.Check(err)
		return string(out)
	}
	before := inShell()
	r.Run("rebuild", "--yes").Exits(0)
	if after, paths := inShell(), "/oc\n"+fields["kubeconfig"]+"\n"; after == before || !strings.Contains(before, paths) || !strings.Contains(after, paths+r.Run("kubeconfig").Stdout) {
		t.Errorf("the kubeconfig's path did not follow the rebuild:\n%s", after)
	}

	export := r.Run("export").Exits(0).Says("version: 4.20.33", "env:PROXMOX_TOKEN_SECRET").Omits(token)
	if strings.Contains(export.Stdout, r.StateDir()) {
		t.Errorf("the export has a path into the state:\n%s", export.Stdout)
	}
	exported := filepath.Join(r.Home, "exported.yaml")
	r.Check(os.WriteFile(exported, []byte(export.Stdout), 0o600))
	r.Run("validate", exported).Exits(2)
	r.Run("validate", exported, "--no-secrets").Exits(0).Says("Not checked", "PROXMOX_TOKEN_SECRET")
	r.Env = []string{"PROXMOX_TOKEN_SECRET=" + token}
	r.WritesNothing(func() { r.Run("apply", exported).Exits(0) })

	r.Run("stop").Exits(0)
	r.Run("status").Exits(0).Says("switched off", "`snowiz start sno").Omits("dial tcp")
	r.Run("status", "--check").Exits(3)
	watching, following := r.Start(r.Command("status", "--watch", "--check")), inTerminal(t, r, "logs", "-f")
	following.Await("shutdown")
	r.Run("start").Exits(0)
	watching().Exits(0).Says("installed, healthy")
	following.at("power-on", st.CtrlC)
	following.exits(0)
}

func TestStatusOfAFailedInstallGivesTheCauseAndTheNextCommand(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Install("--demo-fault=upload-413").Exits(1)
	r.Run("status").Exits(0).Says("failed at the step upload", "`snowiz apply "+r.Cluster("sno").Path(state.AnswersFile)).Omits("dial tcp")
}
