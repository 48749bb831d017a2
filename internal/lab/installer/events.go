package installer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"snowiz/internal/lab/node"
	"snowiz/internal/lab/world"
)

// event is a line that the installer prints once the install has passed a moment.
type event struct {
	at          float64
	level, text string
}

// agentEvents returns what the agent's API on port 8090 reports, in order.
func agentEvents(s node.Status) []event {
	const ntp = "Host couldn't synchronize with any NTP server"
	name := s.Guest.Image.Hostname
	validation := "Host " + name + " validation: "
	status := func(from, to, why string) string {
		return fmt.Sprintf("Host %s: updated status from %s to %s (%s)", name, from, to, why)
	}
	stage := "Host: " + name + ", reached installation stage "
	events := []event{
		{node.Validating, "info", "Cluster is not ready for install. Check validations"},
		{node.Validating, "warning", "Cluster validation: The cluster has hosts that are not ready to install."},
		{node.Validating, "warning", validation + ntp},
	}
	for _, failure := range s.Failed {
		events = append(events, event{node.Validating, "warning", validation + failure})
	}
	events = append(events, []event{
		{node.Validating, "warning", status("discovering", "insufficient",
			"Host cannot be installed due to following failing validation(s): "+strings.Join(append(slices.Clone(s.Failed), ntp), " ; "))},
		{node.Validated, "info", status("insufficient", "known", "Host is ready to be installed")},
		{node.Validated, "info", "Cluster is ready for install"},
		{node.Validated, "info", "Cluster validation: All hosts in the cluster are ready to install."},
		{node.Preparing, "info", "Preparing cluster for installation"},
		{node.Preparing, "info", status("known", "preparing-for-installation", "Host finished successfully to prepare for installation")},
	}...)
	if s.PullFailed {
		failure := "Failed to fetch container images needed for installation from quay.io/openshift-release-dev/ocp-v4.0-art-dev. " +
			"This may be due to a network hiccup. Retry to install again."
		events = append(events,
			event{node.Preparing, "warning", validation + failure},
			event{node.Preparing, "warning", status("preparing-for-installation", "preparing-failed",
				"Host failed to prepare for installation due to following failing validation(s): "+failure)})
	}
	if s.SlowDisk {
		events = append(events, event{node.Preparing, "warning", "Host's disk /dev/disk/by-path/pci-0000:01:01.0-scsi-0:0:0:0 is slower than " +
			"the supported speed, and may cause degraded cluster performance (fdatasync duration: 48 ms)"})
	}
	events = append(events, []event{
		{node.Installing, "info", status("preparing-for-installation", "preparing-successful", "Host finished successfully to prepare for installation")},
		{node.Installing, "info", "Cluster installation in progress"},
		{node.Installing, "info", status("preparing-successful", "installing", "Installation is in progress")},
		{node.Installing, "info", stage + "Installing: bootstrap"},
		{node.Bootkube, "info", stage + "Waiting for bootkube"},
		{node.Writing, "info", stage + "Writing image to disk"},
	}...)
	for _, percent := range []int{11, 24, 36, 49, 61, 77, 88, 100} {
		at := node.Written - (node.Written-node.Writing)*float64(100-percent)/100
		events = append(events, event{at, "info", fmt.Sprintf("%sWriting image to disk: %d%%", stage, percent)})
	}
	return events
}

// logExtraLines prints the share of the extra lines that is due.
func (w *watcher) logExtraLines(progress float64) {
	for ; float64(w.extraLines) < progress*float64(w.Settings.LogFlood); w.extraLines++ {
		w.log("info", "Host %s: New image status quay.io/openshift-release-dev/ocp-v4.0-art-dev@sha256:%s. result: success.",
			w.state.Image.Hostname, world.Hash(fmt.Sprint(w.extraLines)))
	}
}

// eventsOfSeveral is agentEvents for an image with several hosts. Of the events of one moment only
// the last is there, since the installer prints only the newest of each poll.
func eventsOfSeveral(hosts []node.Status, problems []string) []event {
	events := []event{{node.Validating, "info", "Cluster is not ready for install. Check validations"}}
	for _, problem := range problems {
		events = append(events, event{node.Validating, "warning", "Cluster validation: " + problem})
	}
	if len(problems) == 0 {
		events = append(events, event{node.Validating, "info", "Cluster validation: The cluster has the exact amount of dedicated control plane nodes."})
	}
	newest := map[float64]string{}
	for _, s := range hosts {
		name := s.Guest.Image.Hostname
		for _, failure := range s.Failed {
			events = append(events, event{node.Validating, "warning", "Host " + name + " validation: " + failure})
		}
		for _, stage := range node.Stages(s.Guest) {
			newest[stage.At] = "Host: " + name + ", reached installation stage " + stage.Name
		}
	}
	events = append(events, event{node.Validated, "info", "Cluster is ready for install"},
		event{node.Preparing, "info", "Preparing cluster for installation"}, event{node.Installing, "info", "Cluster installation in progress"})
	for _, at := range slices.Sorted(maps.Keys(newest)) {
		events = append(events, event{at, "info", newest[at]})
	}
	return events
}
