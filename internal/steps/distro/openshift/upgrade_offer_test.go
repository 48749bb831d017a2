package openshift

import (
	"encoding/json"
	"testing"

	"snowiz/internal/kube"
	"snowiz/internal/openshift"
)

func versionOnOffer(t *testing.T) (version kube.ClusterVersion) {
	t.Helper()
	err := json.Unmarshal([]byte(`{"status": {
		"history": [{"state": "Completed", "version": "4.20.8"}], "desired": {"version": "4.20.8", "channels": ["fast-4.21", "stable-4.21", "eus-4.20"]},
		"availableUpdates": [{"version": "4.20.9"}, {"version": "4.21.0-rc.1"}, {"version": "4.20.10"}],
		"conditionalUpdates": [{"release": {"version": "4.20.11"}, "conditions": [{"type": "Recommended", "status": "False"}], "risks": [{"name": "Slow"}]}]
	}}`), &version)
	if err != nil {
		t.Fatal(err)
	}
	return version
}

func TestAStreamMeansItsNewestReleaseWithoutARisk(t *testing.T) {
	updates := updatesOf(versionOnOffer(t))
	for asked, want := range map[openshift.Version]string{"4.20": "4.20.10", "4.20.9": "4.20.9", "4.20.11": "4.20.11", "4.20.12": "", "4.21": "", "4.21.0-rc.1": "4.21.0-rc.1"} {
		if got, _ := choose(updates, asked); got.Version != want {
			t.Errorf("%s gives %q, want %q", asked, got.Version, want)
		}
	}
}

func TestTheNextStreamsChannelIsOfThePresentKind(t *testing.T) {
	version := versionOnOffer(t)
	for _, c := range []struct{ present, stream, want string }{
		{"fast-4.20", "4.21", "fast-4.21"}, {"eus-4.20", "4.21", "stable-4.21"}, {"eus-4.20", "4.20", "eus-4.20"},
		{"stable-4.20", "4.22", ""}, {"stable-scos-4", "4.21", "stable-scos-4"}, {"", "4.21", ""},
	} {
		version.Spec.Channel = c.present
		if got := channelFor(version, openshift.Version(c.stream)); got != c.want {
			t.Errorf("from %q to %s: %q, want %q", c.present, c.stream, got, c.want)
		}
	}
}
