package answers

import "snowiz/internal/answers/field"

// conditions are those that the rows of the field table share.
type conditions struct {
	always *field.Condition
	// Under kubernetes, a key of openShift is ignored, and one of agentOnly is a mistake.
	openShift, agentOnly             field.Condition
	kubernetes                       field.Condition
	proxmox, newKubernetesVM, static field.Condition
	registry                         field.Condition
	backup                           field.Condition
}

func conditionsOf(a *Answers, d *field.Draft) conditions {
	const distribution = "cluster.distribution"
	// A distribution that was refused is neither, so that its keys raise no further problems.
	openShift := func() bool { return a.Cluster.Distribution == OpenShift || a.Cluster.Distribution == OKD }
	kubernetes := func() bool { return a.Cluster.Distribution == Kubernetes }
	// An answer that is malformed or unavailable still shows what the user means.
	given := func(key string) bool { return d.Get(key) != "" || d.WasReported(key) }
	proxmox := func() bool { return openShift() || !given("host.ssh") }
	static := func() bool { return !a.Node.DHCP && !given("node.nmstate") }
	decidedBy := func(key, text string, holds func() bool) field.Condition {
		return field.Condition{Text: text, Holds: holds, DecidedBy: key}
	}
	return conditions{
		always:          &field.Condition{},
		openShift:       field.Condition{Text: "with openshift or okd", Holds: openShift},
		agentOnly:       field.Condition{Text: "with openshift or okd", Holds: openShift, DecidedBy: distribution, Strict: true},
		kubernetes:      field.Condition{Text: "with distribution kubernetes", Holds: kubernetes, DecidedBy: distribution, Strict: true},
		proxmox:         field.Condition{Text: "without host.ssh", Holds: proxmox},
		newKubernetesVM: field.Condition{Text: "with distribution kubernetes, without host.ssh", Holds: func() bool { return kubernetes() && proxmox() }},
		static:          field.Condition{Text: "unless node.dhcp or node.nmstate is given", Holds: static},
		registry:        decidedBy("registry.enabled", "with registry.enabled: true", func() bool { return a.Registry.Enabled }),
		backup:          decidedBy("backup.dir", "with backup.dir", func() bool { return a.Backup.Dir != "" }),
	}
}

// byDistribution is a default that differs for plain Kubernetes.
func byDistribution(a *Answers, openShift, kubernetes string) field.Default {
	return field.Default{Text: openShift + "; " + kubernetes + " for kubernetes", Compute: func() string {
		if a.IsOpenShift() {
			return openShift
		}
		return kubernetes
	}}
}
