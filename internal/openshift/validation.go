package openshift

import (
	"regexp"
	"slices"
	"time"
)

// Validation is one of the agent's host or cluster validations that is failing.
type Validation struct {
	Host  string // the host name, or empty for the cluster
	Text  string
	Fix   string // empty for a validation that snowiz does not know
	Since time.Time
	// Routine means that it fails for the first minutes of good installs too.
	Routine bool
	kind    *validationKind
}

type validationKind struct {
	failed, passed *regexp.Regexp
	fix            string
	routine        bool
}

func kind(failed, passed, fix string) *validationKind {
	return &validationKind{failed: regexp.MustCompile(failed), passed: regexp.MustCompile(passed), fix: fix}
}

func routine(failed, passed string) *validationKind {
	k := kind(failed, passed, "")
	k.routine = true
	return k
}

// Rebuild is the placeholder, in a Fix, for the command that installs again from corrected answers.
const Rebuild = "`snowiz rebuild`"

// knownValidations pairs the agent's message for a failure with its message for the recovery.
var knownValidations = []*validationKind{
	kind(`Require at least \d+ CPU cores|minimum required CPU`, `(?i)sufficient CPU`, "raise vm.cores, then run "+Rebuild),
	kind(`Require at least .* RAM|minimum required RAM`, `(?i)sufficient (minimum )?RAM`, "raise vm.memory to 24GiB or more, then run "+Rebuild),
	kind(`No eligible disks|Failed to detected disks`, `(?i)sufficient disk`, "the VM needs snowiz's own disk, of 120GiB: check vm.disk, then run "+Rebuild),
	kind(`DNS wildcard configuration was detected|Unexpected domain name resolution`, `(?i)DNS wildcard check was successful`,
		"remove the wildcard record that covers the cluster's domain or a search domain; the install then goes on by itself"),
	kind(`Host does not belong to`, `Host belongs to`, "the node's address must lie in network.machine: correct it or the DHCP reservation, then run "+Rebuild),
	kind(`not yet been configured with a default route`, `has been configured with at least one default route`, "correct node.gateway, or the DHCP server's router option, then run "+Rebuild),
	kind(`is forbidden`, `Hostname .* is allowed`, "set another node.hostname, then run "+Rebuild),
	kind(`Collisions detected`, `(?i)no IP collisions`, "another machine uses the node's address: switch it off, or set another node.address and run "+Rebuild),
	kind(`Failed to fetch container images`, `(?i)container images were either pulled`, "the node cannot pull from the release registry: check its gateway, DNS, proxy and pull secret"),
	kind(`Couldn't resolve domain name`, `Domain name resolution for the .* was successful`, "make the node's DNS server resolve that name; the install then goes on by itself"),
	kind(`disk speed measurement failed`, `Speed of installation disk`, "move the VM's disk to an SSD, or set proxmox.storage to one and run "+Rebuild),
	kind(`clocks are not synchronized|Host clock is not synchronized`, `No ntp problems found|Host clock is synchronized`, "set the clocks of the Proxmox nodes, or give node.ntp and run "+Rebuild),
	kind(`vips .* is already in use`, `vips .* not in use`, "switch off the machine that has that address, or change network.apiAddress or network.ingressAddress and run "+Rebuild),
	kind(`A total (packet loss|network latency) above`, `(?i)(packet loss|network latency) requirement has been satisfied`, "take load off the Proxmox nodes and their network; the install then goes on by itself"),
	routine(`must have exactly \d+ dedicated control plane nodes`, `has the exact amount of dedicated control plane nodes`),
	routine(`Missing inventory|Inventory has not been received|^Validation error`, `Valid inventory exists`),
	routine(`vips .* are not verified yet`, `vips .* belongs? to the Machine CIDR`),
	routine(`No connectivity to the majority`, `has connectivity to the majority`),
}

// harmless matches a warning that blocks nothing, and one that only sums up the others.
var harmless = regexp.MustCompile(`couldn't synchronize with any NTP server|hosts that are not ready to install`)

// maxFailing bounds the list, whatever the installer prints.
const maxFailing = 32

// validate records one result. The recovery message of an unknown validation
// is not recognised, so that one stays in the list until the host is ready.
func (p *Progress) validate(host string, failed bool, text string, now time.Time) {
	if !failed {
		p.Failing = slices.DeleteFunc(slices.Clone(p.Failing), func(v Validation) bool { return v.Host == host && v.kind != nil && v.kind.passed.MatchString(text) })
		return
	}
	fresh := Validation{Host: host, Text: text, Since: now}
	if i := slices.IndexFunc(knownValidations, func(k *validationKind) bool { return k.failed.MatchString(text) }); i >= 0 {
		k := knownValidations[i]
		fresh.kind, fresh.Fix, fresh.Routine = k, k.fix, k.routine
	}
	if !harmless.MatchString(text) && len(p.Failing) < maxFailing && !slices.ContainsFunc(p.Failing, fresh.sameAs) {
		p.Failing = append(slices.Clone(p.Failing), fresh)
	}
}

// ReadHost replaces what the log has said about a host's validations with what the agent says now.
func (p *Progress) ReadHost(h HostStatus, now time.Time) {
	var current Progress
	for _, text := range h.Failing() {
		current.validate(h.Hostname, true, text, now)
	}
	for i, v := range current.Failing {
		if known := slices.IndexFunc(p.Failing, v.sameAs); known >= 0 {
			current.Failing[i].Since = p.Failing[known].Since
		}
	}
	p.Failing = append(slices.DeleteFunc(slices.Clone(p.Failing), func(v Validation) bool { return v.Host == h.Hostname }), current.Failing...)
}

var number = regexp.MustCompile(`\d+`)

// sameAs ignores numbers, since the agent repeats a message whenever one changes.
func (v Validation) sameAs(other Validation) bool {
	return v.Host == other.Host && v.kind == other.kind && (v.kind != nil || number.ReplaceAllString(v.Text, "") == number.ReplaceAllString(other.Text, ""))
}
