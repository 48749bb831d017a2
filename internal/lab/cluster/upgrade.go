package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

// Upgrade is one that the cluster has accepted.
type Upgrade struct {
	Version   string    `json:"version"`
	Forced    bool      `json:"forced,omitempty"`
	Started   time.Time `json:"started"`
	Stage     int       `json:"stage"` // of upgradeStages
	Completed time.Time `json:"completed,omitzero"`
	// WorkersDone follows Completed: the cluster's version does not wait for the workers' pool.
	WorkersDone bool `json:"workersDone,omitempty"`
}

// upgradeStages are what an upgrade waits on. The API goes away in the second and the last.
var upgradeStages = []string{"etcd", "kube-apiserver", "network", "machine-config"}

func versionRef() Ref { return Ref{Resource: "clusterversions.config.openshift.io", Name: "version"} }

func (o *Objects) lastUpgrade() *Upgrade {
	if len(o.Upgrades) == 0 {
		return nil
	}
	return &o.Upgrades[len(o.Upgrades)-1]
}

// release returns the last release that was applied completely.
func (c *controlPlane) release() string {
	return c.newestRelease(func(u Upgrade) bool { return !u.Completed.IsZero() })
}

// releaseOn returns the release that a member's system has.
func (c *controlPlane) releaseOn(m Member) string {
	return c.newestRelease(func(u Upgrade) bool { return u.WorkersDone || m.IsControlPlane() && !u.Completed.IsZero() })
}

func (c *controlPlane) newestRelease(counts func(Upgrade) bool) string {
	for _, u := range slices.Backward(c.Upgrades) {
		if counts(u) {
			return u.Version
		}
	}
	return c.image().Release
}

// upgrade is the cluster version operator. It accepts a desired update, and takes it one stage further.
func upgrade(c *controlPlane) error {
	version, last := c.Get(versionRef()), c.lastUpgrade()
	if c.lead.Progress < node.Complete || version == nil {
		return nil
	}
	c.publishGates()
	wanted := Text(version, "spec", "desiredUpdate", "version")
	switch {
	case last != nil && last.Completed.IsZero():
		stuck := c.server.Settings.Fault == world.UpgradeStalls && last.Stage == 2
		if stuck || !c.after(version, fmt.Sprint(last.Version, " stage ", last.Stage), 0.1) {
			return nil
		}
		if last.Stage++; last.Stage == len(upgradeStages) {
			last.Completed = time.Now()
		} else if last.Stage%2 == 1 {
			return c.rollOut()
		}
	case last != nil && !last.WorkersDone:
		last.WorkersDone = Field(c.Get(Ref{Resource: pools, Name: "worker"}), "spec", "paused") != true && c.after(version, last.Version+" workers", 0.1)
	case wanted != "" && wanted != c.release() && c.after(version, wanted+" retrieved", 0.02):
		if reason, _ := c.refusal(); reason == "" {
			c.Upgrades = append(c.Upgrades, Upgrade{Version: wanted, Started: time.Now(), Forced: Field(version, "spec", "desiredUpdate", "force") == true})
		}
	}
	return nil
}

// refusal says why the desired update does not begin, if so.
func (c *controlPlane) refusal() (reason, message string) {
	desired, _ := Field(c.Get(versionRef()), "spec", "desiredUpdate").(Object)
	version, image := Text(desired, "version"), Text(desired, "image")
	what := fmt.Sprintf("version=%q image=%q", version, image)
	switch {
	case image != c.imageOf(version):
		return "VerifyPayloadVersion", "Verifying payload failed " + what + " failure=release image version does not match the expected upstream version " + version
	case desired["force"] == true:
	case c.server.Settings.Fault == world.ReleaseRefused:
		return "RetrievePayload", "Retrieving payload failed " + what + " failure=The update cannot be verified: unable to verify against keyrings: verifier-public-key-redhat"
	case compareReleases(version, c.release()) < 0:
		return "PreconditionChecks", "Preconditions failed for payload loaded " + what + `: Precondition "ClusterVersionRollback" failed`
	case minorOf(version) != minorOf(c.release()) && c.upgradeable()["status"] == "False":
		return "PreconditionChecks", "Preconditions failed for payload loaded " + what + `: Precondition "ClusterVersionUpgradeable" failed because of ` + Text(c.upgradeable(), "reason")
	}
	return "", ""
}

// withUpgrades adds the upgrades, and what is on offer, to the status of the install.
func (c *controlPlane) withUpgrades(status Object) (Object, error) {
	if c.lead.Progress < node.Complete {
		return status, nil
	}
	conditions, _ := status["conditions"].([]any)
	const failing, progressing = 1, 2
	target := c.image().Release
	for _, u := range c.Upgrades {
		target = u.Version
		entry := Object{"state": "Partial", "version": target, "image": c.imageOf(target), "startedTime": u.Started.UTC().Format(time.RFC3339), "completionTime": nil, "verified": !u.Forced}
		if conditions[progressing] = Condition("Progressing", false, "", "Cluster version is "+target); u.Completed.IsZero() {
			done := 100 + 200*u.Stage
			conditions[progressing] = Condition("Progressing", true, "", fmt.Sprintf("Working towards %s: %d of 864 done (%d%% complete), waiting on %s", target, done, done*100/864, upgradeStages[u.Stage]))
			if c.server.Settings.Fault == world.UpgradeStalls && u.Stage == 2 {
				conditions[failing] = Condition("Failing", true, "ClusterOperatorDegraded", "Cluster operator network is degraded")
			}
		} else {
			entry["state"], entry["completionTime"] = "Completed", u.Completed.UTC().Format(time.RFC3339)
		}
		history, _ := status["history"].([]any)
		status["history"] = append([]any{entry}, history...)
	}
	accepted := Condition("ReleaseAccepted", true, "PayloadLoaded", fmt.Sprintf(`Payload loaded version=%q image=%q architecture="amd64"`, target, c.imageOf(target)))
	if wanted := Text(c.Get(versionRef()), "spec", "desiredUpdate", "version"); wanted != "" && wanted != target {
		if reason, message := c.refusal(); reason != "" {
			accepted = Condition("ReleaseAccepted", false, reason, message)
		}
	}
	offer, retrieved, err := c.offerUpdates(target)
	status["desired"] = Object{"version": target, "image": c.imageOf(target), "channels": channelsOf(target)}
	status["conditions"] = append(conditions, accepted, retrieved, c.upgradeable())
	maps.Copy(status, offer)
	return status, err
}

// machinePools keeps the two MachineConfigPools.
func machinePools(c *controlPlane) error {
	last := cmp.Or(c.lastUpgrade(), &Upgrade{WorkersDone: true})
	for name, behind := range map[string]bool{"master": last.Stage == len(upgradeStages)-1, "worker": !last.WorkersDone && last.Stage >= len(upgradeStages)-1} {
		count := float64(c.count(func(m Member) bool {
			return m.IsControlPlane() == (name == "master") && c.Get(nodeRef(m.Name())) != nil
		}))
		updated := count
		if behind || c.trustedCAs() != c.Serving.Trusted {
			updated = 0
		}
		c.Patch(Ref{Resource: pools, Name: name}, Object{"status": Object{
			"machineCount": count, "updatedMachineCount": updated,
			"conditions": []any{Condition("Updated", updated == count, "", ""), Condition("Updating", updated != count, "", ""), Condition("Degraded", false, "", "")},
		}})
	}
	return nil
}
