package openshift

import (
	"context"
	"errors"
	"time"

	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// Reach asks the running cluster something, with this build's own credentials.
func (d *Distribution) Reach(ctx context.Context) error {
	client, err := d.cluster.Kube()
	if err == nil {
		_, err = client.ClusterVersion(ctx)
	}
	return err
}

// Restarted returns nil once every operator is healthy after a start, and otherwise which are not.
func (d *Distribution) Restarted(ctx context.Context, client *kube.Client, _ time.Time) error {
	operators, err := client.Operators(ctx)
	if waiting, _ := cluster.UnhealthyOperators(operators); len(waiting) > 0 {
		return errors.New("waiting for " + cluster.ShortList(waiting))
	}
	return err
}

// Version returns the release that the cluster runs, or is upgrading to.
func (d *Distribution) Version(ctx context.Context, client *kube.Client, _ []kube.Node) (string, error) {
	version, err := client.ClusterVersion(ctx)
	return version.Status.Desired.Version, err
}

// firstCertificatesLife is the life of the certificates that a node makes as its
// install starts. They are replaced in their last third.
const firstCertificatesLife = 24 * time.Hour

// FirstCertificatesExpire returns when the first day's certificates end, or zero if that is past.
func (d *Distribution) FirstCertificatesExpire() time.Time {
	facts := d.cluster.State.Facts()
	start := facts.Booted
	if start.IsZero() {
		start = facts.Seal.Time // a restored state is from just before the boot
	}
	if end := start.Add(firstCertificatesLife); time.Now().Before(end) {
		return end
	}
	return time.Time{}
}

// adminUser is the account that the installer makes.
const adminUser = "kubeadmin"

func (d *Distribution) consoleURL() string {
	return "https://console-openshift-console.apps." + d.cluster.Answers.Cluster.Domain()
}

// kubeadminRemoved is about the cluster that runs, which during a rebuild is the previous one.
func (d *Distribution) kubeadminRemoved() bool {
	facts := d.cluster.State.Facts()
	return facts.Addons.KubeadminRemoved || facts.PreviousBuild != nil && facts.PreviousBuild.Addons.KubeadminRemoved
}

// Console returns the web console, with the installer's password while that works.
func (d *Distribution) Console() (cluster.Console, error) {
	if d.kubeadminRemoved() {
		return cluster.Console{URL: d.consoleURL()}, nil
	}
	password, err := d.cluster.Credential(state.Password)
	return cluster.Console{URL: d.consoleURL(), User: adminUser, Password: string(password)}, err
}

// Usage says how to log in. It holds no secret.
func (d *Distribution) Usage() cluster.Usage {
	login := adminUser + "; `snowiz credentials " + d.cluster.State.Name + "` shows the password"
	if d.kubeadminRemoved() {
		login = "`snowiz credentials " + d.cluster.State.Name + "` shows the users and their passwords"
		if len(d.cluster.State.Facts().Addons.Users) == 0 {
			login = "none but the kubeconfig; login.users adds one"
		}
	}
	return cluster.Usage{Login: []cluster.Row{
		{Label: "Console", Value: d.consoleURL()},
		{Label: "Login", Value: login},
	}}
}

// Render returns the installer's input files, offline.
func (d *Distribution) Render() (map[string][]byte, error) { return d.Image.Render() }
