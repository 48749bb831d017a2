package machine

import (
	"net/url"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// checkSameProxmox names the check that a user skips to say that the first Proxmox is gone for good.
const checkSameProxmox = "same-proxmox"

func serverOf(p answers.Proxmox) state.Server {
	return state.Server{URL: p.URL, Fingerprint: p.Fingerprint}
}

// RefuseOtherServer returns a refusal if the answers name another server than the one
// on which the VM was last seen. It matters only if the VM is not found there:
// that then says nothing of whether the cluster is gone.
func (m *VM) RefuseOtherServer() *engine.Problem {
	saved, now := m.cluster.State.Facts().VM, serverOf(m.node.Proxmox)
	if !saved.Seen() || !m.node.IsVM() || m.cluster.Skips(checkSameProxmox) {
		return nil
	}
	was := saved.Server
	if was.URL == "" {
		was = serverInAnswers(m.cluster.State.Path(state.AnswersFile), now)
	}
	if was == now {
		return nil
	}
	place := now.URL + " is another server"
	if was.URL == now.URL {
		place = "that address now has another certificate"
	}
	return engine.Refused("the cluster %s has VM %d at %s; %s, and the cluster may still run", m.cluster.State.Name, saved.ID, was.URL, place).
		WithHint("put proxmox.url and proxmox.fingerprint back; for a second cluster, choose another cluster.name or --state-dir. "+
			"Only if the first Proxmox is gone for good, see the check %s in the manual", checkSameProxmox)
}

// serverInAnswers stands in for the fact that a state of format 1 lacks. The
// file has the server as it was typed, so what means the same as now is now.
func serverInAnswers(path string, now state.Server) state.Server {
	draft, _ := answers.ReadFile(path)
	if draft == nil || draft.Get("proxmox.url") == "" {
		return now
	}
	was := state.Server{URL: draft.Get("proxmox.url"), Fingerprint: draft.Get("proxmox.fingerprint")}
	if hostOf(was.URL) == hostOf(now.URL) {
		was.URL = now.URL
	}
	if strings.EqualFold(strings.ReplaceAll(was.Fingerprint, ":", ""), strings.ReplaceAll(now.Fingerprint, ":", "")) {
		was.Fingerprint = now.Fingerprint
	}
	return was
}

func hostOf(address string) string {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return address
	}
	return strings.ToLower(parsed.Hostname())
}
