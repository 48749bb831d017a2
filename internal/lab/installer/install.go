package installer

import (
	"context"
	"slices"
	"strings"
	"time"

	"snowiz/internal/lab/node"
)

// install waits for the operators, as this release's installer does.
func (w *watcher) install(ctx context.Context) error {
	image, limit := w.state.Image, 90*time.Minute
	deadline := func(d time.Duration) string { return time.Now().Add(d).Format("3:04PM MST") }
	if w.waitsForStableOperators() {
		limit = 40 * time.Minute
		w.log("info", "Waiting up to 40m0s (until %s) for the cluster at https://api.%s:6443 to initialize...", deadline(limit), image.Cluster)
	}
	inTime, err := w.pollUntil(ctx, w.scaled(limit), func() bool {
		if !w.api {
			return false
		}
		if w.status.Progress < node.Initialized {
			w.logOnce("debug", "Still waiting for the cluster to initialize: "+w.cluster.ProgressMessage())
		}
		if w.waitsForStableOperators() {
			return w.status.Progress >= node.Initialized
		}
		// An older installer also waits for the console's route, even if there will be none.
		return w.status.Progress == node.Complete && !slices.Contains(image.Disabled, "console")
	})
	if err != nil {
		return err
	}
	if !inTime {
		return w.timedOut()
	}
	if w.waitsForStableOperators() {
		w.log("debug", "Cluster is initialized")
		w.log("info", "Waiting up to 30m0s (until %s) to ensure each cluster operator has finished progressing...", deadline(30*time.Minute))
		if err := w.waitForStableOperators(ctx); err != nil {
			return err
		}
	} else {
		w.log("info", "Cluster is installed")
	}
	w.log("info", "Install complete!")
	w.log("info", "To access the cluster as the system:admin user when using 'oc', run\n    export KUBECONFIG=%s", w.path(kubeconfigName))
	w.log("info", "Access the OpenShift web-console here: https://console-openshift-console.apps.%s", image.Cluster)
	w.log("info", `Login to the console with user: "kubeadmin", and password: %q`, w.state.Password)
	return nil
}

func (w *watcher) waitForStableOperators(ctx context.Context) error {
	inTime, err := w.pollUntil(ctx, w.scaled(30*time.Minute), func() bool { return w.api && w.status.Progress == node.Complete && !w.status.Rolling })
	if err != nil {
		return err
	}
	if !inTime {
		w.log("error", `Error checking cluster operator Progressing status: "context deadline exceeded"`)
		w.log("error", "These cluster operators were not stable: [authentication, kube-apiserver]")
		return exit(exitUnstable)
	}
	w.log("info", "All cluster operators have completed progressing")
	w.log("info", "Checking to see if there is a route at openshift-console/console...")
	return w.writeKubeconfig(&w.state, w.state.Image.IngressCA+w.state.ServerCA)
}

func (w *watcher) timedOut() error {
	var waiting []string
	for _, o := range w.cluster.Operators() {
		if o.Degraded {
			w.log("error", "Cluster operator %s Degraded is True with %s: %s", o.Name, o.Reason, o.Message)
		}
		if !o.Available {
			waiting = append(waiting, o.Name)
		}
	}
	if w.waitsForStableOperators() {
		w.log("error", "failed to initialize the cluster: Cluster operators %s are not available", strings.Join(waiting, ", "))
	} else {
		w.log("error", "Cluster installation timed out: context deadline exceeded")
	}
	return exit(exitInstall)
}
