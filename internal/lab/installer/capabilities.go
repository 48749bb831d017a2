package installer

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/lab/world"
)

// optionalSince gives the 4.x release in which each component became optional.
// The baseline set of that release is the first to name it.
var optionalSince = map[string]int{
	"baremetal": 11, "marketplace": 11, "openshift-samples": 11, "Console": 12, "Insights": 12, "Storage": 12, "CSISnapshot": 12,
	"NodeTuning": 13, "MachineAPI": 14, "Build": 14, "DeploymentConfig": 14, "ImageRegistry": 14,
	"OperatorLifecycleManager": 15, "CloudCredential": 15, "Ingress": 16, "CloudControllerManager": 16, "OperatorLifecycleManagerV1": 18,
}

var numberedSet = regexp.MustCompile(`^v4\.1[1-8]$`)

type capabilities struct {
	BaselineCapabilitySet         string
	AdditionalEnabledCapabilities []string
}

// enables reports whether a release installs a component. Without the section, it installs all.
func (c *capabilities) enables(release world.Version, name string) bool {
	since := optionalSince[name]
	if c == nil || !release.AtLeast(4, since) || slices.Contains(c.AdditionalEnabledCapabilities, name) {
		return true
	}
	if set := c.BaselineCapabilitySet; numberedSet.MatchString(set) {
		return world.Version(set[1:]).AtLeast(4, since)
	}
	return c.BaselineCapabilitySet != "None"
}

func (c *capabilities) validate(release world.Version, p *problems) {
	if c == nil {
		return
	}
	set := c.BaselineCapabilitySet
	minor, _ := strconv.Atoi(strings.TrimPrefix(set, "v4."))
	known := set == "None" || set == "vCurrent" || numberedSet.MatchString(set) && release.AtLeast(4, minor)
	p.require(known, "capabilities.baselineCapabilitySet", set, "unsupported value")
	for _, name := range c.AdditionalEnabledCapabilities {
		since, listed := optionalSince[name]
		p.require(listed && release.AtLeast(4, since), "capabilities.additionalEnabledCapabilities", name, "unsupported value")
	}
	p.require(c.enables(release, "Ingress"), "capabilities", set, "the Ingress capability is required")
	p.require(!c.enables(release, "marketplace") || c.enables(release, "OperatorLifecycleManager"), "additionalEnabledCapabilities", "marketplace",
		"the marketplace capability requires the OperatorLifecycleManager capability")
}
