package openshift

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/steps/cluster"
)

// Offer returns what the cluster's channel offers now.
func (d *Distribution) Offer(ctx context.Context) (cluster.Offer, error) {
	client, err := d.cluster.Kube()
	if err != nil {
		return cluster.Offer{}, err
	}
	version, err := d.clusterVersion(ctx, client)
	if err != nil {
		return cluster.Offer{}, err
	}
	offer := cluster.Offer{Version: version.Running(), Channel: version.Spec.Channel, UpgradingTo: version.UpgradingTo(), Updates: updatesOf(version)}
	if retrieved := version.Status.Conditions.Get("RetrievedUpdates"); retrieved.Status == "False" {
		offer.Notes = append(offer.Notes, "The cluster cannot list updates: "+retrieved.Message)
	}
	next := openshift.Version(offer.Version).NextStream()
	if channel := channelFor(version, next); channel != "" && channel != offer.Channel {
		offer.Notes = append(offer.Notes, fmt.Sprintf("`snowiz upgrade %s --to %s` switches to the channel %s, and proposes its newest release.", d.cluster.State.Name, next, channel))
	}
	if blocked := version.Status.Conditions.Get("Upgradeable"); blocked.Reason == needsAcknowledgement {
		offer.Notes = append(offer.Notes, fmt.Sprintf("Before %s, you will be asked to acknowledge this: %s", next, blocked.Message))
	} else if blocked.Status == "False" {
		offer.Notes = append(offer.Notes, fmt.Sprintf("The cluster refuses %s for now, but takes patch releases: %s", next, blocked.Message))
	}
	return offer, nil
}

// needsAcknowledgement is the one reason for Upgradeable=False that snowiz can lift.
const needsAcknowledgement = "AdminAckRequired"

// updatesOf joins the cluster's two lists, with the newest release first.
func updatesOf(version kube.ClusterVersion) []cluster.Update {
	updates := []cluster.Update{}
	for _, c := range version.Status.ConditionalUpdates {
		update := cluster.Update{Version: c.Release.Version, Image: c.Release.Image, Recommended: c.Conditions.Is("Recommended")}
		for _, risk := range c.Risks {
			if !update.Recommended {
				update.Risks = append(update.Risks, strings.TrimSpace(risk.Name+": "+risk.Message+" "+risk.URL))
			}
		}
		updates = append(updates, update)
	}
	for _, release := range version.Status.AvailableUpdates {
		if !slices.ContainsFunc(updates, func(u cluster.Update) bool { return u.Version == release.Version }) {
			updates = append(updates, cluster.Update{Version: release.Version, Image: release.Image, Recommended: true})
		}
	}
	for i, u := range updates {
		if strings.Contains(u.Version, "ec.") || strings.Contains(u.Version, "rc.") {
			updates[i].Recommended, updates[i].Risks = false, append(updates[i].Risks, "it is a preview")
		}
	}
	slices.SortFunc(updates, func(a, b cluster.Update) int {
		if openshift.Version(a.Version).NewerThan(openshift.Version(b.Version)) {
			return -1
		}
		return 1
	})
	return updates
}

var channelName = regexp.MustCompile(`^([a-z]+)-\d+\.\d+$`)

// channelFor returns the channel, of the present one's kind, that offers a stream, or "" if the cluster's release is in none.
// OKD has one channel for all streams.
func channelFor(version kube.ClusterVersion, stream openshift.Version) string {
	present := channelName.FindStringSubmatch(version.Spec.Channel)
	if present == nil || stream == openshift.Version(version.Running()).Stream() {
		return version.Spec.Channel
	}
	for _, kind := range []string{present[1], "stable"} { // only even streams have an eus channel
		if channel := kind + "-" + string(stream); slices.Contains(version.Status.Desired.Channels, channel) {
			return channel
		}
	}
	return ""
}

// choose returns the release that was asked for, or the newest recommended one of a stream.
func choose(updates []cluster.Update, to openshift.Version) (cluster.Update, bool) {
	for _, u := range updates {
		if to.Admits(openshift.Version(u.Version)) && (u.Recommended || !to.IsStream()) {
			return u, true
		}
	}
	return cluster.Update{}, false
}
