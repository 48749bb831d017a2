package answers

import (
	"slices"

	"snowiz/internal/answers/field"
	"snowiz/internal/secret"
)

// Page is a group of fields that a form shows together.
type Page struct {
	ID, Title string
	Intro     string // set where it depends on an answer
	Advanced  bool
	Fields    []Field
}

// table returns the field table, with each row bound to the part of a that it fills.
// A default in it must never change, except that of cluster.version: see Cluster.KeepVersion.
func table(a *Answers, d *field.Draft) []Page {
	c := conditionsOf(a, d)
	plain := slices.Concat(clusterPages(a, c), proxmoxPages(a, c), servicePages(a), dnsPages(a, d), backupPages(a, c))
	pages := slices.Concat(plain, nodePages(a, d, c), addonPages(a, c), tlsPages(a, c), networkPages(a, c), imagePages(a, c), kubernetesPages(a, c), tuningPages(a, d, c))
	for i := range pages {
		page := &pages[i]
		page.Advanced = i >= len(plain)
		for j := range field.Complete(page.Fields) {
			page.Fields[j].Page, page.Fields[j].Advanced = page.ID, page.Advanced
		}
	}
	return pages
}

// fieldsOf returns the fields, bound to a.
func fieldsOf(a *Answers, d *field.Draft) []Field {
	var fields []Field
	for _, page := range table(a, d) {
		fields = append(fields, page.Fields...)
	}
	return fields
}

func (a *Answers) fields() []Field { return fieldsOf(a, field.NewDraft()) }

// Pages returns the wizard's pages in order, the advanced ones last.
func Pages() []Page { return NewDraft().Pages() }

// Pages returns those pages in the words of the DNS providers that the draft names.
func (d *Draft) Pages() []Page {
	pages := table(new(Answers), d.given)
	for i := range pages {
		pages[i].Fields = slices.DeleteFunc(pages[i].Fields, func(f Field) bool { return f.Kind == KindFileOnly && f.Key != keyNodes }) // its page is a menu
	}
	return slices.DeleteFunc(pages, func(p Page) bool { return len(p.Fields) == 0 })
}

// Fields returns every field, in the order of the table.
func Fields() []Field { return new(Answers).fields() }

// Lookup returns the field of a key, which may be a member of a record.
func Lookup(key string) (Field, bool) { return field.Find(Fields(), key) }

// IsKey reports whether the field table has this key. That may be a field
// (proxmox.url), a section (dns.local), a member of a record
// (kubernetes.networkChart.values), or a member of every record in a list
// (kubernetes.charts[].values).
func IsKey(key string) bool { return field.HasKey(Fields(), key) }

// Schema returns a JSON schema of the answers file, for editors.
func Schema() []byte { return field.Schema(Fields()) }

// Reference returns the Markdown tables of every key, by section.
func Reference() []byte { return field.Reference(Fields()) }

// OnChangeOf returns what changing a key means. For an unknown key it is ApplyChange.
func OnChangeOf(key string) OnChange {
	f, _ := Lookup(key)
	return f.OnChange
}

// Frozen returns each answer that is built into the image or the cluster, as
// text by key. Secrets and file contents are digests, and an unset answer is
// empty. An answer whose file or variable was unavailable is left out.
// Of nodes it holds the names of the control planes: see FrozenNode for the rest.
func (a *Answers) Frozen() map[string]string {
	frozen := field.Frozen(a.fields(), a.unavailable)
	if a.HasSeveralControlPlanes() {
		frozen[keyNodes] = a.controlPlanes()
	} else { // an image's digest covers this map, and must not change with keys that one node has no use for
		delete(frozen, keyAPIAddress)
		delete(frozen, keyIngressAddress)
	}
	return frozen
}

func (a *Answers) controlPlanes() string {
	return field.Join(slices.Sorted(slices.Values(a.NodeNames(ControlPlane))))
}

// Changed compares the answers with what Frozen returned earlier. A list of
// records is compared record by record, and member by member.
func (a *Answers) Changed(seal map[string]string) []Change {
	now := a.Frozen()
	delete(now, keyNodes)
	changes := field.Changed(a.fields(), seal, now)
	if len(seal) > 0 && seal[keyNodes] != a.controlPlanes() {
		changes = append(changes, Change{Key: keyNodes, Was: seal[keyNodes], Now: a.controlPlanes(), OnChange: RefuseChange})
	}
	return changes
}

// Secrets returns every secret in the answers: those of the secret keys, those
// in URLs, and the values in YAML documents whose keys say that they are secret.
func (a *Answers) Secrets() []secret.Value {
	fromKeyFiles := slices.DeleteFunc([]secret.Value{a.DNS.Local.fromFile.secret, a.DNS.Public.fromFile.secret}, secret.Value.IsZero)
	return slices.Concat(field.Secrets(a.fields()), a.discardedSecrets, fromKeyFiles)
}

// PossibleSecrets adds all that may be secret, such as every value of a Secret
// manifest. Masking these hides ordinary words too, which suits only a bug report.
func (a *Answers) PossibleSecrets() []secret.Value {
	return append(a.Secrets(), field.PossibleSecrets(a.fields())...)
}
