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

// RefuseOtherServer returns a refusal if the answers name another Proxmox than the one on which the VM
// was last seen. A VM that is missing from another server may still run on the first.
func (m *VM) RefuseOtherServer() *engine.Problem {
	saved, now := m.node.Facts().VM, serverOf(m.node.Proxmox)
	if !saved.Seen() || !m.node.IsVM() || m.cluster.Skips(checkSameProxmox) {
		return nil
	}
	was := saved.Server
	if was.URL == "" && m.node.First {
		was = serverInAnswers(m.cluster.State.Path(state.AnswersFile), now)
	}
	if was == now || was.URL == "" {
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

// serverInAnswers reads the server from the saved answers, for a state of format 1, which did not
// record it. The file has the URL and fingerprint as they were typed, so another spelling of the
// present values counts as the same.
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
