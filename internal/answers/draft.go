package answers

import (
	"errors"
	"math"
	"slices"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/field"
	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// Draft is the answers as text by key, whether they were typed or read.
type Draft struct{ given *field.Draft }

// NewDraft returns a draft with no answers.
func NewDraft() *Draft { return &Draft{field.NewDraft()} }

// Load reads and resolves an answers file, and returns every problem in the file's order.
func Load(path string, src Sources) (*Draft, *Answers, Problems) {
	d, problems := ReadFile(path)
	a, more := d.Resolve(src)
	return d, a, append(problems, more...).Sorted()
}

// ReadFile is Read for a file on disk.
func ReadFile(path string) (*Draft, Problems) {
	return checkApplies(field.ReadFile(path, Fields(), refuseOtherTools))
}

// Read takes the answers from YAML. It finds what is wrong with the keys, and
// leaves the values to Resolve, which does not repeat these problems. Relative
// paths start from the folder of name. The draft is never nil.
func Read(name string, data []byte) (*Draft, Problems) {
	return checkApplies(field.Read(name, data, Fields(), refuseOtherTools))
}

func checkApplies(given *field.Draft, problems Problems) (*Draft, Problems) {
	d := &Draft{given}
	return d, append(problems, d.parse().Inapplicable()...).Sorted()
}

func refuseOtherTools(root *yaml.Node) error {
	has := func(key string) bool { return yamldoc.Get(root, key) != nil }
	if has("baseDomain") && has("apiVersion") || has("rendezvousIP") || has("ocp_cluster_name") {
		return errors.New("this file is for another tool; turn it into answers with `snowiz import`")
	}
	return nil
}

// Get returns a key's text as it was given, without any default.
func (d *Draft) Get(key string) string { return d.given.Get(key) }

// Set answers a key. Empty text takes the answer away.
func (d *Draft) Set(key, text string) { d.given.Set(key, text) }

// Clone returns a draft that changes independently.
func (d *Draft) Clone() *Draft { return &Draft{d.given.Clone()} }

// WithRecord returns a copy of the draft with one more record in the form's list,
// and that record's key. The texts are by the keys of the form's fields.
func (d *Draft) WithRecord(form RecordForm, texts map[string]string) (*Draft, string) {
	return d.WithRecordAt(form, math.MaxInt, texts)
}

// WithRecordAt is WithRecord for the record at an index, if the list is that long.
func (d *Draft) WithRecordAt(form RecordForm, index int, texts map[string]string) (*Draft, string) {
	changed, key := d.given.WithRecordAt(form, index, texts)
	return &Draft{changed}, key
}

// RecordTexts returns what the record at an index gives, by the keys of the form's fields, or nil if there is none.
func (d *Draft) RecordTexts(form RecordForm, index int) map[string]string {
	return d.given.RecordTexts(form, index)
}

// Rewritten returns the draft as Marshal writes it, with relative paths starting from the working
// folder. It keeps what Externalize has moved out.
func (d *Draft) Rewritten() *Draft {
	rewritten, _ := Read("", d.Marshal()) // what Marshal writes has no unknown key
	rewritten.given.KeepExternalized(d.given)
	return rewritten
}

// WithoutRecord returns a copy of the draft without the record at an index of a list.
func (d *Draft) WithoutRecord(key string, index int) *Draft {
	return &Draft{d.given.WithoutRecord(key, index)}
}

// Resolve parses the answers, fills in defaults, follows references and checks
// that the values fit together. Whatever the problems, the Answers hold every
// value that could be read.
func (d *Draft) Resolve(src Sources) (*Answers, Problems) {
	a := new(Answers)
	r := d.given.Resolve(fieldsOf(a, d.given), src.forFields())
	a.unavailable, a.discardedSecrets = r.Unavailable(), r.DiscardedSecrets()
	a.Cluster.versionOmitted = d.Get("cluster.version") == ""
	if a.Cluster.Distribution == OKD && d.Get("cluster.pullSecret") == "" {
		a.Cluster.PullSecret = secret.New(OKDPullSecret)
	}
	rules := &checker{Resolver: r, draft: d, answers: a}
	rules.checkRules()
	rules.checkBuild()
	problems := r.Problems()
	if newBuild := func(p Problem) bool { return p.NewBuild }; slices.ContainsFunc(problems, newBuild) && src.Built != nil && src.Built(a) {
		problems = slices.DeleteFunc(problems, newBuild)
	}
	return a, problems
}

// fields returns the field table, bound to Answers that are thrown away.
func (d *Draft) fields() []Field { return fieldsOf(new(Answers), d.given) }

// parse resolves the draft without reading any file or variable.
func (d *Draft) parse() *field.Resolver { return d.given.Resolve(d.fields(), field.Sources{}) }

// Outline returns the use of every key, and of every member of a record under a
// key such as certificates[0].service. It reads no file.
func (d *Draft) Outline() map[string]Use { return d.parse().Outline() }

// References returns the variables and the files that the answers name, and reads none of them.
func (d *Draft) References(home string) (variables, files []string) {
	return d.given.References(d.fields(), home)
}

// Marshal returns an answers file that means the same from any working folder.
// A literal secret stays in it, unless Externalize has been called.
func (d *Draft) Marshal() []byte { return d.parse().Marshal() }

// JSON returns the answers and their defaults under the file's own keys, with no secret.
func (d *Draft) JSON(src Sources) []byte { return d.given.Resolve(d.fields(), src.forFields()).JSON() }

// Externalize hands each secret and each inline YAML document to store, and puts
// the reference that store returns in its place.
func (d *Draft) Externalize(store func(name string, v secret.Value) (ref string, err error)) error {
	return d.parse().Externalize(store)
}

// IsPrivateName reports whether Externalize can give a value this name.
func IsPrivateName(name string) bool { return field.IsPrivateName(Fields(), name) }

// IsDocumentName reports whether Externalize gives this name to a YAML document, and not to a secret.
func IsDocumentName(name string) bool { return field.IsDocumentName(Fields(), name) }
