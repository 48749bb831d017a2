package cluster

import (
	"encoding/json"
	"net/http"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// Agent is the agent's API on port 8090. The watcher's token opens its clusters, and nothing else is simulated.
type Agent struct{ Server *Server }

// Writes implements tap.Service.
func (Agent) Writes(*http.Request) bool { return false }

// Serve implements tap.Service.
func (a Agent) Serve(r *http.Request) tap.Reply {
	const clusters = "/api/assisted-install/v2/clusters"
	w, err := a.Server.Store.Read()
	if err != nil {
		return tap.Broken(err)
	}
	self, _ := node.At(w, a.Server.Settings.Fault, a.Server.Address)
	if !self.Agent {
		return tap.Drop()
	}
	image := self.Guest.Image
	switch {
	case world.Hash(r.Header.Get("Watcher-Authorization")) != image.WatcherHash:
		return tap.JSON(http.StatusUnauthorized, Object{"code": http.StatusUnauthorized, "message": "unauthenticated for invalid credentials"})
	case r.URL.Path == clusters && image.Rejected != "":
		return tap.JSON(http.StatusOK, []Object{})
	case r.URL.Path == clusters:
		return tap.JSON(http.StatusOK, []Object{{"id": image.ID, "hosts": []Object{}}})
	case r.URL.Path != clusters+"/"+image.ID:
		return tap.JSON(http.StatusNotFound, Object{"code": "404", "reason": "record not found"})
	}
	hosts := []Object{}
	for _, s := range node.Hosts(w, a.Server.Settings.Fault, image) {
		hosts = append(hosts, agentHost(s))
	}
	return tap.JSON(http.StatusOK, Object{"id": image.ID, "hosts": hosts})
}

func agentHost(s node.Status) Object {
	validations := []Object{{"id": "ntp-synced", "status": "failure", "message": "Host couldn't synchronize with any NTP server"}}
	for _, text := range s.Failed {
		validations = append(validations, Object{"status": "failure", "message": text})
	}
	info, _ := json.Marshal(Object{"network": validations})
	status, stages, progress := "known", node.Stages(s.Guest), Object{}
	for i, stage := range stages {
		if s.Progress >= stage.At {
			status, progress = "installing-in-progress", Object{"current_stage": stage.Name, "installation_percentage": 100 * (i + 1) / len(stages)}
		}
	}
	switch {
	case len(s.Failed) > 0:
		status = "insufficient"
	case s.SecondBoot:
		status = "installing-pending-user-action"
	case s.PullFailed:
		status = "preparing-failed"
	case progress["current_stage"] == "Done":
		status = "installed"
	case status == "known" && s.Progress >= node.Preparing:
		status = "preparing-for-installation"
	}
	return Object{"requested_hostname": s.Guest.Image.Hostname, "status": status, "validations_info": string(info), "progress": progress}
}
