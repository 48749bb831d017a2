package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/lab/mirror"
	"snowiz/internal/lab/world"
)

func defaultChannel(release string) string {
	if world.Version(release).IsOKD() {
		return "stable-scos-4"
	}
	return "stable-" + minorOf(release)
}

// numbersOf returns the numbers in a release, so that 4.20.0-okd-scos.17 comes after 4.20.0-okd-scos.9.
func numbersOf(release string) (numbers []int) {
	for _, text := range strings.FieldsFunc(release, func(r rune) bool { return r < '0' || r > '9' }) {
		n, _ := strconv.Atoi(text)
		numbers = append(numbers, n)
	}
	return numbers
}

func compareReleases(a, b string) int { return slices.Compare(numbersOf(a), numbersOf(b)) }

func nextMinor(release string) string {
	numbers := numbersOf(release)
	return fmt.Sprintf("%d.%d", numbers[0], numbers[1]+1)
}

// channelsOf returns the channels that have a release.
func channelsOf(release string) []any {
	if world.Version(release).IsOKD() {
		return []any{defaultChannel(release)}
	}
	var channels []any
	for _, kind := range []string{"candidate-", "fast-", "stable-"} {
		channels = append(channels, kind+minorOf(release), kind+nextMinor(release))
	}
	return channels
}

// offerUpdates is the update service. It offers a stream's last three releases, the middle one with a risk, in no useful order.
func (c *controlPlane) offerUpdates(release string) (offer, retrieved Object, err error) {
	version := c.Get(versionRef())
	channel := Text(version, "spec", "channel")
	offer = Object{"availableUpdates": nil, "conditionalUpdates": nil}
	switch {
	case channel == "":
		return offer, Condition("RetrievedUpdates", false, "NoChannel", "The update channel has not been configured."), nil
	case !slices.Contains(channelsOf(release), any(channel)):
		return offer, Condition("RetrievedUpdates", false, "VersionNotFound", fmt.Sprintf("Unable to retrieve available updates: currently reconciling cluster version %s not found in the %q channel", release, channel)), nil
	case Field(version, "status", "availableUpdates") != nil && channel != defaultChannel(release) && !c.after(version, channel+" retrieved", 0.01):
		return Object{}, Condition("RetrievedUpdates", true, "", ""), nil // the old channel's list lingers
	}
	w, err := c.server.Store.Read()
	if err != nil {
		return offer, nil, err
	}
	var available, conditional []any
	for _, candidate := range candidates(w.Mirror, release, channel) {
		entry := Object{"version": candidate, "image": c.imageOf(candidate)}
		switch {
		case compareReleases(candidate, release) <= 0:
		case numbersOf(candidate)[2] == w.Mirror.Streams[minorOf(candidate)]-1:
			conditional = append(conditional, Object{
				"release": entry, "conditions": []any{Condition("Recommended", false, "SlowKernelBoot", "Nodes on some virtual machines boot slowly with this release's kernel.")},
				"risks": []any{Object{"name": "SlowKernelBoot", "message": "Nodes on some virtual machines boot slowly with this release's kernel.", "url": "https://issues.example.com/1"}},
			})
		default:
			available = append(available, entry)
		}
	}
	if available != nil {
		offer["availableUpdates"] = available
	}
	if conditional != nil {
		offer["conditionalUpdates"] = conditional
	}
	return offer, Condition("RetrievedUpdates", true, "", ""), nil
}

func candidates(m world.Mirror, release, channel string) (releases []string) {
	streams := []string{minorOf(release), nextMinor(release)}
	if world.Version(release).IsOKD() {
		return slices.DeleteFunc(slices.Clone(m.OKD), func(tag string) bool { return !slices.Contains(streams, minorOf(tag)) })
	}
	for _, stream := range streams {
		if newest, published := m.Streams[stream]; published && (stream == streams[0] || strings.HasSuffix(channel, stream)) {
			for _, patch := range []int{newest - 1, newest, newest - 2} {
				releases = append(releases, fmt.Sprintf("%s.%d", stream, max(patch, 0)))
			}
		}
	}
	return releases
}

// publishGates keeps the acknowledgements that the releases ask for. Those of earlier releases stay in the list.
func (c *controlPlane) publishGates() {
	c.Ensure(Ref{"configmaps", "openshift-config-managed", "admin-gates"}, Object{"data": Object{
		"ack-4.18-kube-1.32-api-removals-in-4.19":                     "The next release removes APIs that workloads may still use.",
		"ack-4.19-admissionregistration-v1beta1-api-removals-in-4.20": "The next release removes the beta API of admission policies.",
		"ack-4.20-sigstore-in-4.21":                                   "The next release needs Sigstore signatures in every mirror.",
	}})
	c.Ensure(Ref{"configmaps", "openshift-config", "admin-acks"}, Object{})
}

// upgradeable returns the condition that blocks a minor upgrade.
func (c *controlPlane) upgradeable() Object {
	for _, csv := range c.List(Ref{Resource: csvs}) {
		if properties := Text(csv, "metadata", "annotations", "olm.properties"); strings.Contains(properties, "olm.maxOpenShiftVersion") && strings.Contains(properties, minorOf(c.release())) {
			return Condition("Upgradeable", false, "IncompatibleOperatorsInstalled", fmt.Sprintf("ClusterServiceVersions blocking cluster upgrade: %s/%s is incompatible with OpenShift minor versions greater than %s",
				Text(csv, "metadata", "namespace"), Text(csv, "metadata", "name"), minorOf(c.release())))
		}
	}
	gates, _ := c.Get(Ref{"configmaps", "openshift-config-managed", "admin-gates"})["data"].(Object)
	for _, key := range slices.Sorted(maps.Keys(gates)) {
		if strings.HasPrefix(key, "ack-"+minorOf(c.release())+"-") && Text(c.Get(Ref{"configmaps", "openshift-config", "admin-acks"}), "data", key) != "true" {
			return Condition("Upgradeable", false, "AdminAckRequired", Text(gates, key))
		}
	}
	return Condition("Upgradeable", true, "", "")
}

func (o *Objects) imageOf(release string) string {
	if o.Images == nil {
		o.Images = map[string]string{}
	}
	if o.Images[release] == "" {
		o.Images[release] = mirror.ReleaseImage(release)
	}
	return o.Images[release]
}
