package answers

import (
	"fmt"
	"regexp"
	"strings"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"snowiz/internal/answers/field"
)

// KubernetesStream is what a new Kubernetes cluster gets if cluster.version is left out.
const KubernetesStream = "1.37"

var (
	versionText  = regexp.MustCompile(`^(?:(?:stable|fast|candidate|latest|eus)-)?v?((0|[1-9]\d{0,2})\.(0|[1-9]\d{0,2})(\.(?:0|[1-9]\d{0,3})(-[0-9a-z][0-9a-z.-]*)?)?)$`)
	otherChannel = regexp.MustCompile(`(?i)^(fast|candidate)-`)
	streamAlias  = regexp.MustCompile(`^([^.]+\.\d+)\.[xz]$`)
)

// KeepVersion makes answers that leave cluster.version out mean the one that their cluster was installed with,
// given its seals, the current one first. The default moves on with the releases of snowiz, and is only for a new cluster.
func (c *Cluster) KeepVersion(seals ...map[string]string) {
	for _, seal := range seals {
		if c.versionOmitted && seal["cluster.distribution"] == string(c.Distribution) && seal["cluster.version"] != "" {
			c.Version = seal["cluster.version"]
			return
		}
	}
}

// release is a stream as one number, so that streams can be compared with < and >.
type release int

func stream(major, minor int) release { return release(major*1000 + minor) }

// releaseOf returns the stream of a version, or 0 for text that is no version.
func releaseOf(text string) release {
	parsed, err := utilversion.ParseGeneric(text)
	if err != nil {
		return 0
	}
	return stream(int(parsed.Major()), int(parsed.Minor()))
}

func (c *Cluster) parseVersion(text string) (string, error) {
	parts := versionText.FindStringSubmatch(streamAlias.ReplaceAllString(strings.ToLower(text), "$1"))
	if parts == nil {
		examples := map[Distribution]string{Kubernetes: KubernetesStream + " or a release such as " + KubernetesStream + ".1", OKD: "4.22 or a release such as 4.22.0-okd-scos.9"}[c.Distribution]
		if examples == "" {
			examples = "4.20 or a release such as 4.20.33"
		}
		return "", fmt.Errorf("%s is not a stream such as %s", field.Quote(text), examples)
	}
	version, major, minor, exact, okdTag := parts[1], parts[2], parts[3], parts[4] != "", strings.Contains(parts[5], "okd")
	openShift := c.Distribution == OpenShift || c.Distribution == OKD
	switch {
	case !exact && otherChannel.MatchString(text):
		return "", fmt.Errorf("%s is not the stable channel, the only one that snowiz follows; write %s, or an exact release of that channel", field.Quote(text), version)
	case c.Distribution == Kubernetes && major != "1":
		return "", fmt.Errorf("%s is not a Kubernetes version; write one such as %s, or leave the key out", version, KubernetesStream)
	case openShift && releaseOf(version) < stream(4, 0):
		return "", fmt.Errorf("%s is not a version of %s; for plain Kubernetes set cluster.distribution to kubernetes", version, c.Distribution)
	case !exact && (major == "4" && (minor == "2" || minor == "3") || major == "1" && (minor == "3" || minor == "4")):
		// A tool that takes 4.20 for a number writes it back as 4.2.
		return "", fmt.Errorf("%s is too old to install; did you mean %[1]s0?", version)
	case openShift && releaseOf(version) < stream(4, 12):
		return "", fmt.Errorf("%s has no agent-based installer, which came with 4.12", version)
	case c.Distribution == Kubernetes && releaseOf(version) < stream(1, 31):
		return "", fmt.Errorf("%s is too old; snowiz writes the kubeadm configuration of 1.31 and newer", version)
	case c.Distribution == OpenShift && okdTag:
		return "", fmt.Errorf("%s is a release of OKD; set cluster.distribution to okd", version)
	case c.Distribution == OKD && exact && !okdTag:
		return "", fmt.Errorf("%s is not a release of OKD; write the stream %s.%s, or a tag such as 4.22.0-okd-scos.9", version, major, minor)
	}
	return version, nil
}

// Streams returns the versions that the wizard offers, the newest first. Any other can be typed.
func Streams(d Distribution) []string {
	if d == Kubernetes {
		return []string{KubernetesStream, "1.36", "1.35"}
	}
	return []string{"4.22", "4.21", "4.20"}
}
