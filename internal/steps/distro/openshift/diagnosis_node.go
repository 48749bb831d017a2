package openshift

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/openshift"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
)

// overdueValidations returns those that have failed for longer than they do in a good install.
func overdueValidations(failing []openshift.Validation, now time.Time, pace cluster.Pace) []openshift.Validation {
	return slices.DeleteFunc(slices.Clone(failing), func(v openshift.Validation) bool {
		return now.Sub(v.Since) < pace.Validation || v.Routine && now.Sub(v.Since) < pace.Silence
	})
}

// explainValidations names every failing validation, and each fix once. Rebuild
// is the command that installs again, and gather says how to get the node's logs.
func explainValidations(failing []openshift.Validation, hosts []host, rebuild, gather string) (cause, fix string) {
	var texts, fixes []string
	subject := "The node fails a validation: "
	for _, v := range failing {
		text := v.Text
		next := cmp.Or(strings.ReplaceAll(v.Fix, openshift.Rebuild, rebuild), "correct what it names, with "+rebuild+" if that is an answer; to learn more, "+gather)
		for _, h := range hosts {
			subject = "A validation fails: "
			if node := h.machine.Node().Now(); node.Hostname == v.Host {
				text, next = node.Name+": "+text, node.OwnKeys(next)
			}
		}
		if texts = append(texts, text); !slices.Contains(fixes, next) {
			fixes = append(fixes, next)
		}
	}
	return subject + strings.Join(texts, "; and "), strings.Join(fixes, "\n")
}

// explainSilence is the diagnosis of a node whose VM runs, and which does not answer.
func explainSilence(node cluster.Node, vm proxmox.VM, console string) (cause, fix string) {
	nic := vm.Config["net0"]
	return fmt.Sprintf("Nothing answers at %s on bridge %s, VLAN %s", node.Address, cmp.Or(proxmox.Property(nic, "bridge"), node.Proxmox.Bridge), cmp.Or(proxmox.Property(nic, "tag"), "none")),
		fmt.Sprintf("check that this bridge and VLAN carry %s, and that this workstation reaches it; the VM's console is at %s", node.Network.Address.Masked(), console)
}

// hostTrouble returns why one node of several holds up the install, and the fix, or nothing.
func (ins *Install) hostTrouble(h host, c *history) (cause, fix string) {
	node, patience := h.machine.Node(), ins.cluster.Pace.Silence
	console, silent := ins.cluster.Proxmox().ConsoleURL(h.vm), c.last.Sub(h.lastHeard)
	switch {
	case h.ready:
	case h.status.Status == openshift.HostBootedISO:
		return "It booted the ISO again after its disk was written", fmt.Sprintf("in Proxmox put the disk first in the boot order of %s, then stop and start that VM; the install then goes on", h.vm)
	case h.status.Status == openshift.HostFailed:
		return "It reports a failure: " + h.status.Info,
			fmt.Sprintf("collect its logs with `ssh %s agent-gather -O > agent-gather.tar.xz`, then run `snowiz rebuild %s`", node.SSHTarget(nodeUser), ins.cluster.State.Name)
	case !h.up && (silent >= 3*patience || silent >= patience && h.status.Progress.Stage == "" && c.stage < openshift.Bootstrapping):
		return explainSilence(node, h.vm, console)
	case !h.unlisted.IsZero() && c.last.Sub(h.unlisted) >= patience, h.status.Status == openshift.HostDisconnected:
		return "It is up, but its agent does not report to the first node", fmt.Sprintf(
			"it must reach port %d of %s, and the release registry; its console is at %s", openshift.AgentPort, ins.cluster.FirstNode().Address, console)
	}
	return "", ""
}

// hostsActivity says what a healthy install of several nodes is doing. Their own rows say the rest.
func hostsActivity(s observation, c *history) string {
	lacking := func(has func(host) bool) (names []string) {
		for _, h := range s.hosts {
			if !has(h) {
				names = append(names, h.machine.Node().Name)
			}
		}
		return names
	}
	switch down := lacking(func(h host) bool { return h.up }); {
	case s.version.Installed():
		return "Waiting for " + cluster.ShortList(lacking(func(h host) bool { return h.ready })) + " to be Ready"
	case c.stage <= openshift.Validating && down != nil:
		return "Waiting for " + cluster.ShortList(down) + " to boot"
	case c.stage <= openshift.Validating:
		return "The agent is validating the nodes"
	case c.stage == openshift.Preparing:
		return "Preparing: pulling images and measuring the disks"
	}
	return "The nodes write their disks and reboot, the first node last"
}

// networkAdvice names what a node needs to pull an image, with the values that
// it was given. A proxy's address may hold a password, so only its key is named.
func networkAdvice(a *answers.Answers) string {
	gateway := fmt.Sprintf("the gateway %s (node.gateway)", a.Node.Gateway)
	dns := fmt.Sprintf("the DNS servers %s (node.nameservers)", strings.Trim(fmt.Sprint(a.Node.Nameservers), "[]"))
	switch {
	case len(a.Node.NMState) > 0:
		gateway, dns = "the gateway", "the DNS servers in node.nmstate"
	case a.Node.DHCP:
		gateway, dns = "the gateway", "the DNS servers that the node has with DHCP"
	}
	proxy := "whether this network needs a proxy (proxy.https)"
	if !a.Proxy.HTTP.IsZero() || !a.Proxy.HTTPS.IsZero() {
		proxy = "the proxy (proxy.http, proxy.https and proxy.noProxy)"
	}
	return gateway + ", " + dns + ", and " + proxy
}
