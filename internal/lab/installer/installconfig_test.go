package installer

import (
	"strings"
	"testing"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/world"
)

const plainConfig = `apiVersion: v1
metadata: {name: sno}
baseDomain: lab.example
controlPlane: {name: master, replicas: 1, architecture: amd64}
compute: [{name: worker, replicas: 0, architecture: amd64}]
platform: {none: {}}
networking:
  machineNetwork: [{cidr: 192.0.2.0/24}]
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: 23}]
  serviceNetwork: [172.30.0.0/16]
pullSecret: '{"auths":{"fake":{"auth":"aWQ6cGFzcwo="}}}'
`

func TestWhatTheInstallerAndTheNodeRefuse(t *testing.T) {
	ca, err := certs.Issue(certs.Authority("lab"), nil)
	if err != nil {
		t.Fatal(err)
	}
	bundle := "additionalTrustBundle: |\n  " + strings.ReplaceAll(ca.Cert, "\n", "\n  ")
	for _, c := range []struct {
		release     world.Version
		added, want string
	}{
		{"4.22.1", "proxy: {httpsProxy: 'https://proxy.example'}", "node: httpsProxy"},
		{"5.0.1", "proxy: {httpsProxy: 'https://proxy.example'}", ""},
		{"4.20.1", "proxy: {httpProxy: 'http://proxy.example', noProxy: '*'}", "node: noProxy has *"},
		{"4.20.1", "proxy: {httpProxy: 'http://172.30.0.9:3128'}", "part of the service networks"},
		{"4.20.1", "capabilities: {additionalEnabledCapabilities: [Console]}", "baselineCapabilitySet"},
		{"4.20.1", "capabilities: {baselineCapabilitySet: v4.14, additionalEnabledCapabilities: [Ingress]}", "requires the OperatorLifecycleManager"},
		{"4.14.1", "capabilities: {baselineCapabilitySet: v4.14}", ""},
		{"4.17.1", "capabilities: {baselineCapabilitySet: v4.18}", "baselineCapabilitySet"},
		{"4.17.1", "capabilities: {baselineCapabilitySet: vCurrent, additionalEnabledCapabilities: [OperatorLifecycleManagerV1]}", "unsupported"},
		{"4.20.1", "imageDigestSources: [{source: quay.io/a, mirrors: ['m.example:5000/a:v1']}]", "must be repository"},
		{"4.20.1", "imageDigestSources: [{source: quay.io/a, mirrors: [m.example/OCP]}]", "must be repository"},
		{"4.20.1", "imageDigestSources: [{source: quay.io, mirrors: ['m.example:5000', 'm:5000/a_b']}]", ""},
		{"4.20.1", bundle + "# the end", "invalid block"},
		{"4.20.1", bundle, ""},
	} {
		var config installConfig
		if err := decode([]byte(plainConfig+c.added), &config); err != nil {
			t.Fatal(err)
		}
		got := strings.Join(config.validate(c.release), "; ")
		if refusal := config.nodeRejection(c.release); refusal != "" {
			got += "node: " + refusal
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s on %s: got %q, want %q", c.added, c.release, got, c.want)
		}
	}
}
