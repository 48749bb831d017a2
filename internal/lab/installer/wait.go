package installer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"snowiz/internal/lab/cluster"
	"snowiz/internal/lab/node"
	"snowiz/internal/lab/resolver"
	"snowiz/internal/lab/tap"
)

const (
	// realInstall is the length that the lab's install time stands for.
	realInstall = 45 * time.Minute
	// agentReadyLine in the log shows that an earlier run has reported the install so far.
	agentReadyLine = "Agent Rest API Initialized"
)

// watcher is one run of wait-for.
type watcher struct {
	*Program
	state state

	cluster    *cluster.Cluster // nil while no node runs this image
	status     node.Status      // of the rendezvous host
	hosts      []node.Status    // of an install of several, as the agent last knew them
	problems   []string         // that install's failing cluster validations
	resolves   bool             // the workstation finds the node under the API's name
	api        bool             // the name resolves and the API answers
	reported   float64          // the progress up to which the agent's events are out
	logged     map[string]bool
	extraLines int64
}

func (p *Program) wait(ctx context.Context, untilInstalled bool) error {
	w := &watcher{Program: p, logged: map[string]bool{}}
	saved, err := os.ReadFile(p.path(stateName))
	if err != nil || json.Unmarshal(saved, &w.state) != nil || w.state.Image == nil {
		return errors.New("both AgentConfig and NMStateConfig are empty")
	}
	if _, err := os.Stat(p.path(kubeconfigName)); err != nil {
		return fmt.Errorf("error loading kubeconfig from assets: %w", err)
	}
	if err := w.refresh(); err != nil {
		return err
	}
	// A later run picks up at the newest event. A first run reports every event, since a short install may be over before it starts.
	if log, _ := os.ReadFile(p.path(logName)); bytes.Contains(log, []byte(agentReadyLine)) && w.status.Progress > node.Validating {
		w.reported = w.status.Progress - 0.03
	}
	if err := w.bootstrap(ctx); err != nil || !untilInstalled {
		return err
	}
	return w.install(ctx)
}

// refresh reads the node's status. A node that booted another image counts as down, since the installer cannot log in to it.
func (w *watcher) refresh() error {
	now, err := w.store.Read()
	if err != nil {
		return err
	}
	image, fault := w.state.Image, w.Settings.Fault
	found, host := cluster.At(now, fault, image.Rendezvous)
	if found == nil || host.Guest.Image.ID != image.ID {
		found, host = nil, cluster.Member{}
	}
	w.cluster, w.status = found, host.Status
	addrs, _ := resolver.Workstation(now, node.Resolvers(now, fault), fault).Addrs("api." + image.Cluster)
	address := cmp.Or(image.APIAddress, image.Rendezvous)
	_, holder := cluster.At(now, fault, address)
	w.resolves = slices.Contains(addrs, address)
	w.api = w.resolves && found.Serves(holder, cluster.APIPort)
	if image.InstallsSeveral() && host.Agent {
		w.hosts, w.problems = node.Hosts(now, fault, image), node.ClusterProblems(now, fault, image)
	}
	return nil
}

// scaled returns how long one of the real installer's time limits lasts in the lab.
func (w *watcher) scaled(limit time.Duration) time.Duration {
	return time.Duration(float64(max(w.Settings.InstallTime, 2*time.Second)) * float64(limit) / float64(realInstall))
}

// pollUntil polls until done, and reports whether that was within the limit.
func (w *watcher) pollUntil(ctx context.Context, limit time.Duration, done func() bool) (inTime bool, err error) {
	for deadline := time.Now().Add(limit); ; {
		w.logExtraLines(w.status.Progress)
		if done() {
			return true, nil
		}
		if time.Now().After(deadline) {
			return false, nil
		}
		tap.Sleep(ctx, min(max(w.Settings.InstallTime/150, 10*time.Millisecond), 2*time.Second))
		if err := errors.Join(ctx.Err(), w.refresh()); err != nil {
			return false, err
		}
	}
}

// logOnce logs a line only the first time.
func (w *watcher) logOnce(level, text string) {
	if !w.logged[text] {
		w.logged[text] = true
		w.log(level, "%s", text)
	}
}

func (w *watcher) bootstrap(ctx context.Context) error {
	started := time.Now()
	// The minimum gives snowiz time to notice a stall by itself, even when the simulated install is short.
	inTime, err := w.pollUntil(ctx, max(w.scaled(60*time.Minute), 12*time.Second), func() bool {
		w.reportAgent(time.Since(started))
		if w.api {
			w.logOnce("info", "Bootstrap Kube API Initialized")
		}
		return w.api && w.status.Progress >= node.Bootstrapped
	})
	if err != nil {
		return err
	}
	if inTime {
		w.log("info", "Bootstrap configMap status is complete\nBootstrap is complete\ncluster bootstrap is complete")
		return nil
	}
	image := w.state.Image
	cause := fmt.Sprintf("dial tcp %s:6443: connect: connection refused", image.Rendezvous)
	if !w.resolves {
		cause = fmt.Sprintf("dial tcp: lookup api.%s on 192.0.2.1:53: no such host", image.Cluster)
	} else if !w.status.Up {
		cause = fmt.Sprintf("dial tcp %s:6443: connect: no route to host", image.Rendezvous)
	}
	if w.logged[agentReadyLine] && !w.status.Agent {
		w.log("info", "cluster bootstrap did not complete")
	}
	w.log("error", `Attempted to gather ClusterOperator status after wait failure: Listing ClusterOperator objects: `+
		`Get "https://api.%s:6443/apis/config.openshift.io/v1/clusteroperators": %s`, image.Cluster, cause)
	w.log("info", "Use the following commands to gather logs from the cluster\nopenshift-install gather bootstrap --help")
	w.log("error", "Bootstrap failed to complete: : bootstrap process timed out: context deadline exceeded")
	return exit(exitBootstrap)
}

func (w *watcher) reportAgent(waited time.Duration) {
	s := w.status
	if s.Progress < node.AgentUp {
		if !w.logged[agentReadyLine] {
			w.logOnce("info", "Waiting for cluster install to initialize. Sleeping for 30 seconds")
		}
		if !w.logged[agentReadyLine] && !s.Up && waited > w.scaled(4*time.Minute) {
			w.logOnce("info", "Cannot access Rendezvous Host. There may be a network configuration problem, check console for additional info")
		}
		return
	}
	w.logOnce("debug", agentReadyLine)
	if s.Guest.Image.Rejected != "" {
		w.logOnce("info", "Unable to retrieve cluster metadata from Agent Rest API: no clusterID known for the cluster")
	}
	events := agentEvents(s)
	if s.Guest.Image.InstallsSeveral() {
		events = eventsOfSeveral(w.hosts, w.problems)
	}
	for _, e := range events {
		if e.at > w.reported && e.at <= s.Progress {
			if e.at >= node.APIUp && w.api {
				w.logOnce("info", "Bootstrap Kube API Initialized")
			}
			w.logOnce(e.level, e.text)
		}
	}
	if s.SecondBoot {
		w.logOnce("info", "Unable to retrieve cluster metadata from Agent Rest API: [GET /v2/clusters/{cluster_id}][404] v2GetClusterNotFound  &{Code:0xc0000b3c30}")
	}
}
