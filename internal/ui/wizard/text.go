package wizard

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/ui/prompt"
)

// header returns the title, introduction and trail of the page with this index.
func (w *wizard) header(at int) prompt.Page {
	// A section begins at the page with this ID, and runs on to the next.
	sections := map[string]string{"cluster": "Cluster", "host": "Network", "proxmox-login": "Proxmox", "vm": "VM", "extras": "Services"}
	intros := map[string]string{
		"cluster":          "A few questions, a review, then the install. Nothing is changed before the review, and you can quit at any time: your answers are kept.",
		"access":           "What the node needs to fetch its images, and to let you in.",
		"node":             "The node's place on your network. Choose an address that nothing else uses.",
		"proxmox-login":    "snowiz needs only an API token. As root on Proxmox, these commands make one:\n" + strings.Join(w.TokenCommands, "\n"),
		"proxmox-place":    "Where the VM goes, from what your Proxmox has.",
		"vm":               "Enter keeps a default.",
		"backup":           "The backup is made before the node first boots, so that its credentials outlive this workstation.",
		encryptionPage:     "The backup holds the cluster's admin key. Once encrypted, it opens only with a private key, so keep a copy of that key somewhere other than this workstation.",
		answers.AddonsPage: "Set up after the install, or later on the running cluster.",
		answers.NodesPage:  "One node is a whole cluster. Workers can be added and removed at any time; the control planes are fixed by the install.",
		"extras":           "All of these are optional.",
	}
	if w.draft.Get("host.ssh") != "" && w.uses["host.ssh"].Applies {
		intros["node"] = "Leave this empty, and snowiz asks the host for its address."
	}
	header := prompt.Page{Title: "Review"}
	for i, page := range w.pages {
		if name, ok := sections[page.ID]; ok {
			header.Trail = append(header.Trail, name)
		}
		if i == at {
			header.Title, header.Intro, header.At = page.Title, cmp.Or(page.Intro, intros[page.ID]), len(header.Trail)-1
		}
	}
	if header.Trail = append(header.Trail, "Review"); at == atReview || w.pages[at].Advanced {
		header.At = len(header.Trail) - 1
	}
	return header
}

// choices returns the options of a field that has a fixed set of values.
func choices(f answers.Field) []prompt.Option {
	known := []prompt.Option{
		{Value: "false", Label: "No"},
		{Value: "true", Label: "Yes"},
		{Value: string(answers.OpenShift), Label: "OpenShift", Detail: "needs a pull secret from Red Hat"},
		{Value: string(answers.OKD), Label: "OKD", Detail: "the community's edition; needs no account"},
		{Value: string(answers.Kubernetes), Label: "Kubernetes", Detail: "by kubeadm, on a small VM or a host of yours"},
		{Value: answers.IssuerCluster, Label: "The cluster", Detail: "browsers warn of it"},
		{Value: answers.IssuerCA, Label: "snowiz's CA", Detail: "or yours; you have each browser trust it once"},
		{Value: answers.IssuerFiles, Label: "Your files", Detail: "a certificate that you have"},
		{Value: answers.IssuerACME, Label: "Let's Encrypt", Detail: "or another ACME server; needs public DNS"},
		{Value: answers.AppsWildcard, Label: "Wildcard"},
		{Value: answers.AppsForward, Label: "Forward"},
	}
	if f.Kind == answers.KindBool {
		return known[:2]
	}
	for _, p := range answers.DNSProviders() {
		known = append(known, prompt.Option{Value: p.Name, Label: p.Title, Detail: p.Detail})
	}
	var options []prompt.Option
	for _, value := range f.Choices {
		option := prompt.Option{Value: value, Label: value}
		if i := slices.IndexFunc(known, func(o prompt.Option) bool { return o.Value == value }); i >= 0 {
			option = known[i]
		}
		options = append(options, option)
	}
	return options
}

// describe sums up a page's answers for the review. It shows no secret.
func (w *wizard) describe(page answers.Page) string {
	phrases := map[string]string{
		"node.gateway": "gateway %", "node.nameservers": "DNS %", "proxmox.storage": "disk on %", "proxmox.isoStorage": "image on %",
		"vm.cores": "% cores", "vm.memory": "% memory", "vm.disk": "% disk", "proxmox.vlan": "VLAN %", "dns.public.ttl": "TTL %",
		"dns.local.provider": "% DNS", "dns.local.apps": "% for *.apps", "backup.dir": "backup in %", "registry.enabled": "a registry", "tls.acme.acceptTerms": "terms accepted", "cluster.pullSecret": "pull secret",
	}
	var parts, own []string
	if existing := w.uses["vm.existing"]; existing.Applies && existing.Canonical != "" {
		own = []string{"vm.cores", "vm.memory", "proxmox.bridge", "proxmox.vlan"}
		if page.ID == "vm" {
			parts = append(parts, existing.Canonical+", with its own cores, memory and network")
		}
	}
	for _, f := range w.fields(page) {
		value := w.uses[f.Key].Canonical
		phrase, hasPhrase := phrases[f.Key]
		if value == "" || value == "false" || value == answers.ProviderNone || f.Kind == answers.KindSecret && !hasPhrase || slices.Contains(own, f.Key) {
			continue
		}
		for _, o := range choices(f) {
			if o.Value == value {
				value = o.Label
			}
		}
		if f.Key == "cluster.sshKeys" {
			value = keyNames(value)
		}
		parts = append(parts, strings.Replace(cmp.Or(phrase, "%"), "%", value, 1))
	}
	whenEmpty := map[string]string{"host": "a new VM on Proxmox", "backup": "on this workstation"}
	return cmp.Or(strings.Join(parts, ", "), whenEmpty[page.ID], "none")
}

const encryptionPage, recipientsKey = "backup-encryption", "backup.recipients"

// describeEncryption says whom the backup is encrypted to, or offers the user's SSH key.
func (w *wizard) describeEncryption() string {
	switch given, found := w.uses[recipientsKey].Canonical, w.Found[recipientsKey]; {
	case given != "":
		return "to " + keyNames(given)
	case found != "":
		return "off; choose this to use " + keyNames(found)
	}
	return "off"
}

// keyNames shortens a list of SSH keys to their files' names and their types.
func keyNames(list string) string {
	var names []string
	for key := range strings.SplitSeq(list, ", ") {
		if strings.HasPrefix(key, "file:") {
			key = filepath.Base(key)
		}
		name, _, _ := strings.Cut(key, " ")
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// describeAdvanced names the answers that are given and that no plain page shows.
func (w *wizard) describeAdvanced() string {
	var given []string
	for _, f := range answers.Fields() {
		if f.Advanced && f.Page != answers.TLSPage && w.optionalPages()[f.Page] == nil && w.draft.Get(f.Key) != "" && !strings.HasSuffix(f.Key, ".fingerprint") && w.uses[f.Key].Applies && w.uses[f.Key].Canonical != w.uses[f.Key].Default {
			given = append(given, f.Label)
		}
	}
	return cmp.Or(strings.Join(given, ", "), "proxy, ranges, an existing VM and more")
}
