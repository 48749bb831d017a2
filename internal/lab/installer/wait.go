package installer

import (
	"bytes"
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
	// watchedMark in the log shows that an earlier run has reported the install so far.
	watchedMark = "Agent Rest API Initialized"
)

// watcher is one run of wait-for.
type watcher struct {
	*Program
	state state

	cluster  *cluster.Cluster // nil while no node runs this image
	status   node.Status      // of the rendezvous host
	resolves bool             // the workstation finds the node under the API's name
	api      bool             // and the API answers
	reported float64          // the progress up to which the agent's events are out
	said     map[string]bool
	flooded  int64
}

func (p *Program) wait(ctx context.Context, toTheEnd bool) error {
	w := &watcher{Program: p, said: map[string]bool{}}
	saved, err := os.ReadFile(p.path(stateName))
	if err != nil || json.Unmarshal(saved, &w.state) != nil || w.state.Image == nil {
		return errors.New("both AgentConfig and NMStateConfig are empty")
	}
	if _, err := os.Stat(p.path(kubeconfigName)); err != nil {
		return fmt.Errorf("error loading kubeconfig from assets: %w", err)
	}
	if err := w.look(); err != nil {
		return err
	}
	// A later run picks up at the newest event. A quick lab's first run would miss them all.
	if log, _ := os.ReadFile(p.path(logName)); bytes.Contains(log, []byte(watchedMark)) && w.status.Progress > node.Validating {
		w.reported = w.status.Progress - 0.03
	}
	if err := w.bootstrap(ctx); err != nil || !toTheEnd {
		return err
	}
	return w.install(ctx)
}

// look reads the node's status. A node with another image's tokens looks dead.
func (w *watcher) look() error {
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
	w.resolves = slices.Contains(addrs, image.Rendezvous)
	w.api = w.resolves && found.Serves(host, cluster.APIPort)
	return nil
}

// scaled returns how long one of the real installer's time limits lasts in the lab.
func (w *watcher) scaled(limit time.Duration) time.Duration {
	return time.Duration(float64(max(w.Settings.InstallTime, 2*time.Second)) * float64(limit) / float64(realInstall))
}

// until polls until done, and reports whether that was within the limit.
func (w *watcher) until(ctx context.Context, limit time.Duration, done func() bool) (inTime bool, err error) {
	for deadline := time.Now().Add(limit); ; {
		w.flood(w.status.Progress)
		if done() {
			return true, nil
		}
		if time.Now().After(deadline) {
			return false, nil
		}
		tap.Sleep(ctx, min(max(w.Settings.InstallTime/150, 10*time.Millisecond), 2*time.Second))
		if err := errors.Join(ctx.Err(), w.look()); err != nil {
			return false, err
		}
	}
}

// once says a line the first time only.
func (w *watcher) once(level, text string) {
	if !w.said[text] {
		w.said[text] = true
		w.say(level, "%s", text)
	}
}

func (w *watcher) bootstrap(ctx context.Context) error {
	started := time.Now()
	// The floor leaves a quick lab's client the time to notice a stall by itself.
	inTime, err := w.until(ctx, max(w.scaled(60*time.Minute), 12*time.Second), func() bool {
		w.reportAgent(time.Since(started))
		if w.api {
			w.once("info", "Bootstrap Kube API Initialized")
		}
		return w.api && w.status.Progress >= node.Bootstrapped
	})
	if err != nil {
		return err
	}
	if inTime {
		w.say("info", "Bootstrap configMap status is complete\nBootstrap is complete\ncluster bootstrap is complete")
		return nil
	}
	image := w.state.Image
	cause := fmt.Sprintf("dial tcp %s:6443: connect: connection refused", image.Rendezvous)
	if !w.resolves {
		cause = fmt.Sprintf("dial tcp: lookup api.%s on 192.0.2.1:53: no such host", image.Cluster)
	} else if !w.status.Up {
		cause = fmt.Sprintf("dial tcp %s:6443: connect: no route to host", image.Rendezvous)
	}
	if w.said[watchedMark] && !w.status.Agent {
		w.say("info", "cluster bootstrap did not complete")
	}
	w.say("error", `Attempted to gather ClusterOperator status after wait failure: Listing ClusterOperator objects: `+
		`Get "https://api.%s:6443/apis/config.openshift.io/v1/clusteroperators": %s`, image.Cluster, cause)
	w.say("info", "Use the following commands to gather logs from the cluster\nopenshift-install gather bootstrap --help")
	w.say("error", "Bootstrap failed to complete: : bootstrap process timed out: context deadline exceeded")
	return exit(exitBootstrap)
}

func (w *watcher) reportAgent(waited time.Duration) {
	s := w.status
	if s.Progress < node.AgentUp {
		if !w.said[watchedMark] {
			w.once("info", "Waiting for cluster install to initialize. Sleeping for 30 seconds")
		}
		if !w.said[watchedMark] && !s.Up && waited > w.scaled(4*time.Minute) {
			w.once("info", "Cannot access Rendezvous Host. There may be a network configuration problem, check console for additional info")
		}
		return
	}
	w.once("debug", watchedMark)
	if s.Guest.Image.Refused != "" {
		w.once("info", "Unable to retrieve cluster metadata from Agent Rest API: no clusterID known for the cluster")
	}
	for _, e := range agentEvents(s) {
		if e.at > w.reported && e.at <= s.Progress {
			if e.at >= node.APIUp && w.api {
				w.once("info", "Bootstrap Kube API Initialized")
			}
			w.once(e.level, e.text)
		}
	}
	if s.SecondBoot {
		w.once("info", "Unable to retrieve cluster metadata from Agent Rest API: [GET /v2/clusters/{cluster_id}][404] v2GetClusterNotFound  &{Code:0xc0000b3c30}")
	}
}
