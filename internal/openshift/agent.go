package openshift

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"snowiz/internal/secret"
	"snowiz/internal/wire"
)

// AgentPort is where the rendezvous host serves the install's state, until it reboots.
const AgentPort = 8090

// Agent reads that state. The installer's log cannot tell it, since it prints only the newest event of each poll.
type Agent struct {
	net     wire.Network
	url     string
	token   secret.Value
	cluster string // its ID, once it is known
}

// NewAgent returns a client with the token from the installer's StateFile, or nil if that has none, as before 4.18.
func NewAgent(net wire.Network, rendezvous netip.Addr, stateFile []byte) *Agent {
	var saved struct {
		Auth struct{ WatcherAuthToken string } `json:"*gencrypto.AuthConfig"`
	}
	if json.Unmarshal(stateFile, &saved) != nil || saved.Auth.WatcherAuthToken == "" {
		return nil
	}
	url := "http://" + netip.AddrPortFrom(rendezvous, AgentPort).String() + "/api/assisted-install/v2/clusters"
	return &Agent{net: net.Direct(), url: url, token: secret.New(saved.Auth.WatcherAuthToken)}
}

// HostStatus is what the agent knows of one node.
type HostStatus struct {
	Hostname string `json:"requested_hostname"`
	Status   string
	Info     string `json:"status_info"`
	// Validations is JSON in a string: see Failing.
	Validations string `json:"validations_info"`
	Progress    struct {
		Stage   string `json:"current_stage"`
		Percent int    `json:"installation_percentage"`
	}
}

// The statuses of a host that do not pass by themselves.
const (
	HostFailed       = "error"
	HostDisconnected = "disconnected"
	HostBootedISO    = "installing-pending-user-action"
)

// Failing returns the messages of the host's validations that fail.
func (h HostStatus) Failing() (messages []string) {
	var groups map[string][]struct{ Status, Message string }
	_ = json.Unmarshal([]byte(h.Validations), &groups) // it is empty until the host has sent its inventory
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		for _, v := range groups[name] {
			if v.Status == "failure" {
				messages = append(messages, v.Message)
			}
		}
	}
	return messages
}

// Hosts returns the nodes that have registered.
func (a *Agent) Hosts(ctx context.Context) ([]HostStatus, error) {
	if a.cluster == "" {
		clusters, err := askAgent[[]struct{ ID string }](ctx, a, a.url)
		if len(clusters) == 0 {
			return nil, cmp.Or(err, errors.New("the agent has no cluster yet"))
		}
		a.cluster = clusters[0].ID
	}
	cluster, err := askAgent[struct{ Hosts []HostStatus }](ctx, a, a.url+"/"+url.PathEscape(a.cluster))
	if err != nil {
		a.cluster = "" // an agent that starts anew has another
	}
	return cluster.Hosts, err
}

func askAgent[T any](ctx context.Context, a *Agent, url string) (result T, err error) {
	client := a.net.Client(wire.Trust{})
	defer client.CloseIdleConnections()
	err = a.net.Once(ctx, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		request.Header.Set("Watcher-Authorization", a.token.Reveal())
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("the agent answers %s", response.Status)
		}
		return json.NewDecoder(response.Body).Decode(&result)
	})
	return result, err
}
