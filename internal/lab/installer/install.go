package installer

import (
	"context"
	"slices"
	"strings"
	"time"

	"snowiz/internal/lab/node"
)

// install waits for the operators, in this release's flavour.
func (w *watcher) install(ctx context.Context) error {
	image, limit := w.state.Image, 90*time.Minute
	deadline := func(d time.Duration) string { return time.Now().Add(d).Format("3:04PM MST") }
	if w.isNew() {
		limit = 40 * time.Minute
		w.say("info", "Waiting up to 40m0s (until %s) for the cluster at https://api.%s:6443 to initialize...", deadline(limit), image.Cluster)
	}
	inTime, err := w.until(ctx, w.scaled(limit), func() bool {
		if !w.api {
			return false
		}
		if w.status.Progress < node.Initialized {
			w.once("debug", "Still waiting for the cluster to initialize: "+w.cluster.ProgressMessage())
		}
		if w.isNew() {
			return w.status.Progress >= node.Initialized
		}
		// The old flavour also waits for the console's route, even if there will be none.
		return w.status.Progress == node.Complete && !slices.Contains(image.Disabled, "console")
	})
	if err != nil {
		return err
	}
	if !inTime {
		return w.timedOut()
	}
	if w.isNew() {
		w.say("debug", "Cluster is initialized")
		w.say("info", "Waiting up to 30m0s (until %s) to ensure each cluster operator has finished progressing...", deadline(30*time.Minute))
		if err := w.settle(ctx); err != nil {
			return err
		}
	} else {
		w.say("info", "Cluster is installed")
	}
	w.say("info", "Install complete!")
	w.say("info", "To access the cluster as the system:admin user when using 'oc', run\n    export KUBECONFIG=%s", w.path(kubeconfigName))
	w.say("info", "Access the OpenShift web-console here: https://console-openshift-console.apps.%s", image.Cluster)
	w.say("info", `Login to the console with user: "kubeadmin", and password: %q`, w.state.Password)
	return nil
}

func (w *watcher) settle(ctx context.Context) error {
	inTime, err := w.until(ctx, w.scaled(30*time.Minute), func() bool { return w.api && w.status.Progress == node.Complete && !w.status.Rolling })
	if err != nil {
		return err
	}
	if !inTime {
		w.say("error", `Error checking cluster operator Progressing status: "context deadline exceeded"`)
		w.say("error", "These cluster operators were not stable: [authentication, kube-apiserver]")
		return exit(exitUnstable)
	}
	w.say("info", "All cluster operators have completed progressing")
	w.say("info", "Checking to see if there is a route at openshift-console/console...")
	return w.writeKubeconfig(&w.state, w.state.Image.IngressCA+w.state.ServerCA)
}

func (w *watcher) timedOut() error {
	var waiting []string
	for _, o := range w.cluster.Operators() {
		if o.Degraded {
			w.say("error", "Cluster operator %s Degraded is True with %s: %s", o.Name, o.Reason, o.Message)
		}
		if !o.Available {
			waiting = append(waiting, o.Name)
		}
	}
	if w.isNew() {
		w.say("error", "failed to initialize the cluster: Cluster operators %s are not available", strings.Join(waiting, ", "))
	} else {
		w.say("error", "Cluster installation timed out: context deadline exceeded")
	}
	return exit(exitInstall)
}
