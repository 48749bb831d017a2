//go:build integration

package integration

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/kube"
)

// testUpgradeRequests sends each change that an upgrade makes to the ClusterVersion, over what oc may have left there.
func testUpgradeRequests(t *testing.T, cp *controlPlane) {
	expect := func(field, want string) {
		t.Helper()
		if got := cp.Kubectl(t, "", "get", "clusterversion", "version", "-o", "jsonpath={.spec."+field+"}"); got != want {
			t.Errorf("%s is %s, want %s", field, got, want)
		}
	}
	for _, channel := range []string{"stable-4.21", ""} {
		noError(t, cp.Client.SetChannel(t.Context(), channel))
		expect("channel", channel)
	}
	to := kube.Release{Version: "4.21.2", Image: "registry.example/release@sha256:" + strings.Repeat("a", 64)}
	for _, earlier := range []string{
		`null`,
		`{"version": "", "image": "registry.example/forced", "force": true}`,
		`{"version": "4.20.33", "image": "", "architecture": "Multi"}`, // as --to-multi-arch leaves it
	} {
		cp.Kubectl(t, "", "patch", "clusterversion", "version", "--type=merge", "-p", `{"spec": {"desiredUpdate": `+earlier+`}}`)
		if err := cp.Client.RequestUpdate(t.Context(), to); err != nil {
			t.Errorf("after %s: %v", earlier, err)
		}
		expect("desiredUpdate", `{"force":false,"image":"`+to.Image+`","version":"4.21.2"}`)
	}
	if version, err := cp.Client.ClusterVersion(t.Context()); err != nil || version.Spec.DesiredUpdate.Image != to.Image {
		t.Errorf("read %+v, %v", version.Spec, err)
	}
	noError(t, cp.Client.WithdrawUpdate(t.Context()))
	expect("desiredUpdate", "")
}

// testUpgradeOffers reads a status that the schema has accepted, so each field has its real name.
func testUpgradeOffers(t *testing.T, cp *controlPlane) {
	const at = `"2026-01-02T03:00:00Z"`
	cp.SetStatus(t, "config.openshift.io/v1", "ClusterVersion", "version", `{observedGeneration: 1, versionHash: x,
  desired: {version: 4.20.34, image: registry.example/now, channels: [stable-4.21]},
  history: [{state: Partial, version: 4.20.34, image: registry.example/now, verified: true, startedTime: `+at+`, completionTime: null},
    {state: Completed, version: 4.20.33, image: registry.example/old, verified: true, startedTime: `+at+`, completionTime: `+at+`}],
  availableUpdates: [{version: 4.20.35, image: registry.example/next}],
  conditionalUpdates: [{release: {version: 4.20.36, image: registry.example/risky},
    conditions: [{type: Recommended, status: "False", reason: Leak, message: it leaks, lastTransitionTime: `+at+`}],
    risks: [{name: Leak, message: it leaks, url: "https://bugs.example/1", matchingRules: [{type: Always}]}]}]}`)
	version, err := cp.Client.ClusterVersion(t.Context())
	noError(t, err)
	status := version.Status
	if len(status.AvailableUpdates) != 1 || len(status.ConditionalUpdates) != 1 || len(status.ConditionalUpdates[0].Risks) != 1 {
		t.Fatalf("read %+v", status)
	}
	risky := status.ConditionalUpdates[0]
	got := slices.Concat([]string{
		version.Running(), version.UpgradingTo(), status.AvailableUpdates[0].Image, risky.Release.Version,
		risky.Conditions.Get("Recommended").Status, risky.Risks[0].Name, risky.Risks[0].Message, risky.Risks[0].URL,
	}, status.Desired.Channels)
	if want := "4.20.33 4.20.34 registry.example/next 4.20.36 False Leak it leaks https://bugs.example/1 stable-4.21"; strings.Join(got, " ") != want {
		t.Errorf("read %q, want %s", got, want)
	}
}

func testAcknowledgements(t *testing.T, cp *controlPlane) {
	expect := func(want ...string) {
		t.Helper()
		if open, err := cp.Client.Unacknowledged(t.Context(), "4.20"); err != nil || !slices.Equal(slices.Sorted(maps.Keys(open)), want) {
			t.Errorf("still to acknowledge are %v (%v), want %v", open, err, want)
		}
	}
	expect()
	// A cluster starts with an admin-acks that has no data at all.
	cp.Apply(t, `---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config-managed}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: admin-acks, namespace: openshift-config}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: admin-gates, namespace: openshift-config-managed},
  data: {ack-4.20-one: first, ack-4.20-two: second, ack-4.19-old: earlier}}`)
	expect("ack-4.20-one", "ack-4.20-two")
	noError(t, cp.Client.Acknowledge(t.Context(), "ack-4.20-one"))
	expect("ack-4.20-two")
	noError(t, cp.Client.Acknowledge(t.Context(), "ack-4.20-two"))
	expect()
}
