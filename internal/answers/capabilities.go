package answers

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers/field"
)

var (
	baselineSet    = regexp.MustCompile(`^v4\.1[1-8]$`)
	capabilityName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
)

// optionalSince gives the 4.x release in which each component became optional.
// The installers and baseline sets of older releases do not know its name.
var optionalSince = map[string]int{
	"baremetal": 11, "marketplace": 11, "openshift-samples": 11, "Console": 12, "CSISnapshot": 12, "Insights": 12, "Storage": 12,
	"NodeTuning": 13, "Build": 14, "DeploymentConfig": 14, "ImageRegistry": 14, "MachineAPI": 14,
	"CloudCredential": 15, "OperatorLifecycleManager": 15, "CloudControllerManager": 16, "Ingress": 16, "OperatorLifecycleManagerV1": 18,
}

func parseBaseline(text string) (string, error) {
	if set := "v" + strings.TrimPrefix(strings.ToLower(text), "v"); baselineSet.MatchString(set) {
		return set, nil
	}
	if set, err := field.OneOf(text, []string{"None", "vCurrent"}); err == nil {
		return set, nil
	}
	return "", fmt.Errorf("%s is not None, vCurrent, or v4.11 to v4.18", field.Quote(text))
}

func (c *Cluster) parseCapability(text string) (string, error) {
	name, err := field.OneOf(text, slices.Sorted(maps.Keys(optionalSince)))
	if err != nil && releaseOf(c.Version) > stream(4, 22) && capabilityName.MatchString(text) {
		return text, nil // a newer release may have more
	}
	return name, err
}

const keyCapabilities = "image.capabilities"

// Lacks reports whether the cluster would be installed without a component.
func (a *Answers) Lacks(name string) bool {
	baseline, since := a.Image.BaselineCapability, stream(4, optionalSince[name])
	return baseline != "" && baseline != "vCurrent" && releaseOf(a.Cluster.Version) >= since && releaseOf(baseline) < since &&
		!slices.Contains(a.Image.Capabilities, name)
}

func (r *checker) checkCapabilities() {
	a := r.answers
	var needs []string
	refuse := r.RefuseBuild
	if a.Lacks("Ingress") {
		needs, refuse = append(needs, "Ingress, which the installer requires"), r.Refuse
	}
	// Every numbered baseline set has marketplace.
	if !a.Lacks("marketplace") && a.Lacks("OperatorLifecycleManager") {
		needs = append(needs, "OperatorLifecycleManager, which marketplace needs")
	}
	if a.Registry.Enabled && a.Lacks("ImageRegistry") {
		needs, refuse = append(needs, "ImageRegistry, which registry.enabled needs"), r.Refuse
	}
	if len(needs) > 0 {
		refuse(keyCapabilities, "with the baseline set %s, add %s", a.Image.BaselineCapability, strings.Join(needs, ", and "))
	}
}

// checkCapabilityReleases finds names that came after the release to install.
func (r *checker) checkCapabilityReleases() {
	a := r.answers
	version := releaseOf(a.Cluster.Version)
	if version == 0 {
		return
	}
	if baseline := a.Image.BaselineCapability; releaseOf(baseline) > version {
		r.RefuseBuild("image.baselineCapability", "%s is newer than the version %s; use vCurrent or an older set", baseline, a.Cluster.Version)
	}
	for _, name := range a.Image.Capabilities {
		if since := optionalSince[name]; stream(4, since) > version {
			r.RefuseBuild(keyCapabilities, "%s can be named from 4.%d on, and the version is %s; leave it out", name, since, a.Cluster.Version)
		}
	}
}
