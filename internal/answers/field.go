package answers

import "slices"

// Kind says how a form asks for a field.
type Kind int

// The kinds.
const (
	KindText     Kind = iota
	KindSecret        // masked; the value, file:PATH or env:NAME
	KindChoice        // one of Choices
	KindBool          // true or false
	KindList          // separated by commas
	KindPath          // of a file or a folder
	KindFileOnly      // too structured for a form
)

// Field is one key of the answers.
type Field struct {
	Key, Label, Help, Placeholder string
	Kind                          Kind
	Choices                       []string
	Advanced                      bool
	OnChange                      OnChange

	value    value
	when     condition // the zero condition always holds
	required *condition
	propose  func() string // what the wizard offers while the field is required
	fallback fallback
	// lingers keeps a given answer when its condition no longer holds: the key of
	// a provider that was switched off is what lets snowiz clear its records.
	lingers bool
}

// Page is a group of fields that a form shows together.
type Page struct {
	ID, Title string
	Advanced  bool
	Fields    []Field
}

// condition is a test on the answers above a field in the table.
type condition struct {
	text  string // completes "is used only ..."
	holds func() bool
	// decidedBy is the key whose absence makes a field that does not apply a
	// mistake. If strict is set, it is one whatever that key says.
	decidedBy string
	strict    bool
}

func (c condition) met() bool { return c.holds == nil || c.holds() }

// fallback is a field's default. Saved answers leave defaults out, so a released
// one must never change. The exception is cluster.version: see Cluster.KeepVersion.
type fallback struct {
	text    string        // the default itself or, with compute, its description
	compute func() string // from the answers above the field
}

func (f fallback) get() string {
	if f.compute != nil {
		return f.compute()
	}
	return f.text
}

// Pages returns the wizard's pages in order, the advanced ones last.
func Pages() []Page {
	pages := table(new(Answers), NewDraft())
	for i := range pages {
		pages[i].Fields = slices.DeleteFunc(pages[i].Fields, func(f Field) bool { return f.Kind == KindFileOnly })
	}
	return slices.DeleteFunc(pages, func(p Page) bool { return len(p.Fields) == 0 })
}

// Fields returns every field, in the order of the table.
func Fields() []Field { return fieldsOf(new(Answers), NewDraft()) }

// Lookup returns the field of a key.
func Lookup(key string) (Field, bool) {
	for _, f := range Fields() {
		if f.Key == key {
			return f, true
		}
	}
	return Field{}, false
}

// fieldsOf returns the fields, bound to a.
func fieldsOf(a *Answers, d *Draft) []Field {
	var fields []Field
	for _, page := range table(a, d) {
		fields = append(fields, page.Fields...)
	}
	return fields
}

// table returns the field table. As with the flag package, each row points at
// the place in a that it fills.
func table(a *Answers, d *Draft) []Page {
	c := conditionsOf(a, d)
	plain := slices.Concat(clusterPages(a, c), proxmoxPages(a, c), servicePages(a, c))
	pages := slices.Concat(plain, networkPages(a, c), imagePages(a, c), kubernetesPages(a, c), tuningPages(a, c))
	for i := range pages {
		page := &pages[i]
		page.Advanced = i >= len(plain)
		for j := range page.Fields {
			f := &page.Fields[j]
			f.Kind, f.Choices, f.Advanced = max(f.Kind, f.value.kind), f.value.choices, page.Advanced
		}
	}
	return pages
}

type conditions struct {
	always                           *condition
	openShift, agentOnly, kubernetes condition
	proxmox, newKubernetesVM, static condition
	opnsense, dnsMadeEasy, registry  condition
	backup                           condition
}

func conditionsOf(a *Answers, d *Draft) conditions {
	const distribution = "cluster.distribution"
	// A distribution that was refused is neither, so that its keys raise no further problems.
	openShift := func() bool { return a.Cluster.Distribution == OpenShift || a.Cluster.Distribution == OKD }
	kubernetes := func() bool { return a.Cluster.Distribution == Kubernetes }
	// An answer that is malformed or unavailable still shows what the user means.
	given := func(key string) bool { return d.Get(key) != "" || d.wasReported(key) }
	proxmox := func() bool { return openShift() || !given("host.ssh") }
	static := func() bool { return !a.Node.DHCP && !given("node.nmstate") }
	return conditions{
		always:          &condition{},
		openShift:       condition{text: "with openshift or okd", holds: openShift},
		agentOnly:       condition{"with openshift or okd", openShift, distribution, true},
		kubernetes:      condition{"with distribution kubernetes", kubernetes, distribution, true},
		proxmox:         condition{text: "without host.ssh", holds: proxmox},
		newKubernetesVM: condition{text: "with distribution kubernetes, without host.ssh", holds: func() bool { return kubernetes() && proxmox() }},
		static:          condition{text: "unless node.dhcp or node.nmstate is given", holds: static},
		opnsense:        condition{"with dns.local.provider: opnsense", func() bool { return a.DNS.Local.Provider == ProviderOPNsense }, "dns.local.provider", false},
		dnsMadeEasy:     condition{"with dns.public.provider: dnsmadeeasy", func() bool { return a.DNS.Public.Provider == ProviderDNSMadeEasy }, "dns.public.provider", false},
		registry:        condition{"with registry.enabled: true", func() bool { return a.Registry.Enabled }, "registry.enabled", false},
		backup:          condition{"with backup.dir", func() bool { return a.Backup.Dir != "" }, "backup.dir", false},
	}
}

// byDistribution is a default that differs for plain Kubernetes.
func byDistribution(a *Answers, openShift, kubernetes string) fallback {
	return fallback{openShift + "; " + kubernetes + " for kubernetes", func() string {
		if a.IsOpenShift() {
			return openShift
		}
		return kubernetes
	}}
}
