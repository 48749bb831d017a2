package openshift

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// Reach asks the running cluster something, with this build's own credentials.
func (d *Distribution) Reach(ctx context.Context) error {
	client, err := d.cluster.Kube()
	if err == nil {
		_, err = d.clusterVersion(ctx, client)
	}
	return err
}

// clusterVersion reads the object once in a run.
func (d *Distribution) clusterVersion(ctx context.Context, client *kube.Client) (kube.ClusterVersion, error) {
	return d.version.Get(func() (kube.ClusterVersion, error) { return client.ClusterVersion(ctx) })
}

// RunningVersion returns the release that the cluster runs, or "" while it is being upgraded.
func (d *Distribution) RunningVersion(ctx context.Context) (string, error) {
	client, err := d.cluster.Kube()
	if err != nil {
		return "", err
	}
	version, err := d.clusterVersion(ctx, client)
	if version.UpgradingTo() != "" {
		return "", err
	}
	return version.Running(), err
}

// FetchClient puts the oc of the cluster's release in the cache, and returns its path.
func (d *Distribution) FetchClient(ctx context.Context, r *engine.Reporter) (string, error) {
	programs, err := d.Tools.withClient(ctx, r, d.Tools.version())
	return programs.Client, err
}

// Shell returns the arguments with which ssh reaches a node. The user's own keys open it, and
// its host key is kept with the build, since every rebuild makes a new one.
func (d *Distribution) Shell(node cluster.Node) ([]string, error) {
	known, err := d.cluster.CredentialFile(node.BuildFile(state.KnownHosts))
	if err == nil {
		err = os.MkdirAll(filepath.Dir(d.cluster.State.Path(known)), 0o700)
	}
	if err == nil && d.cluster.State.View().Seal.Answers["cluster.sshKeys"] == "" {
		err = engine.Refused("%s was installed without an SSH key", d.cluster.State.Name).WithHint("`oc debug node/%s` opens a shell on the node", node.KubeName())
	}
	return append(remote.KnownHosts(d.cluster.State.Path(known)), "--", node.SSHTarget(nodeUser)), err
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
func (d *Distribution) Version(ctx context.Context, client *kube.Client, _ []kube.Node) (cluster.Version, error) {
	live, err := client.ClusterVersion(ctx)
	version := cluster.Version{Running: cmp.Or(live.Running(), live.Status.Desired.Version), UpgradingTo: live.UpgradingTo()}
	if failing := live.Status.Conditions.Get("Failing"); failing.Status == "True" && live.Installed() {
		version.Failure = cmp.Or(failing.Message, failing.Reason, "no reason is given")
	}
	return version, err
}

// firstCertificatesLife is the life of the certificates that a node makes as its
// install starts. They are replaced in their last third.
const firstCertificatesLife = 24 * time.Hour

// FirstCertificatesExpire returns when the first day's certificates end, or zero if that is past.
func (d *Distribution) FirstCertificatesExpire() time.Time {
	facts := d.cluster.State.View()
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
	facts := d.cluster.State.View()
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
		if len(d.cluster.State.View().Addons.Users) == 0 {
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

// Prefetch downloads what an install would first.
func (d *Distribution) Prefetch(ctx context.Context) error { return d.Tools.Prefetch(ctx) }
