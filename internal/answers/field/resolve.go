package field

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// Resolver is one pass over a draft, and its results.
type Resolver struct {
	origin // for the key that is being read
	all    Sources
	draft  *Draft
	fields []Field

	outcomes       map[string]outcome
	memberOutcomes map[string]outcome // by keys such as certificates[0].service
	problems       Problems
	discarded      []secret.Value
}

// outcome is the result of reading one field. It is zero if the field was passed over.
type outcome struct {
	kept               bool // it applies, or has KeepWhenUnused
	applies, required  bool
	given, defaultText string
	canonical          *yaml.Node // the answer or its default in its canonical spelling; nil if malformed
}

// Input is a value to read, or one item of it.
type Input struct {
	Text  string
	key   string
	node  *yaml.Node // where the file has it, if anywhere
	limit int        // the most entries, if it is a list
}

// Resolve parses each answer into the variable of its field, fills in defaults and
// follows references. Whatever the problems, it stores every value that can be read.
func (d *Draft) Resolve(fields []Field, src Sources) *Resolver {
	r := &Resolver{origin: origin{src, d.dir}, all: src, draft: d, fields: fields, memberOutcomes: map[string]outcome{}}
	r.outcomes = r.readFields(d, "", fields)
	return r
}

// Given returns a key's text as it was given, without any default.
func (r *Resolver) Given(key string) string { return r.draft.Get(key) }

// Problems returns the problems of the needed keys, in the file's order.
func (r *Resolver) Problems() Problems {
	return slices.DeleteFunc(slices.Clone(r.problems), func(p Problem) bool { return !r.all.Needs.matters(p, r.fields) }).Sorted()
}

// Unavailable returns the keys whose file or variable could not be read, or was not needed.
func (r *Resolver) Unavailable() []string {
	var keys []string
	for _, p := range r.problems {
		if p.Unavailable {
			keys = append(keys, p.Key)
		}
	}
	return keys
}

// DiscardedSecrets returns the secrets of the records that were not stored because of a mistake.
func (r *Resolver) DiscardedSecrets() []secret.Value { return r.discarded }

// readFields reads the whole draft, or one record of a structured key.
func (r *Resolver) readFields(d *Draft, section string, fields []Field) map[string]outcome {
	outcomes := map[string]outcome{}
	for _, f := range fields {
		e := d.entries[f.Key]
		applies := f.When.Met()
		if !applies && (!f.KeepWhenUnused || e.text == "" || d.Get(f.When.DecidedBy) == "") {
			continue
		}
		in := Input{key: join(section, f.Key), Text: e.text, node: e.node, limit: f.Value.limit()}
		o := outcome{applies: applies, kept: true, given: e.text, defaultText: f.Default.get()}
		if e.text == "" && !d.WasReported(f.Key) {
			in.Text = o.defaultText
		}
		r.Sources = r.all.only(in.key)
		before := len(r.problems)
		if in.Text != "" {
			o.canonical = r.read(f.Value, in)
		}
		if !applies {
			r.problems = r.problems[:before] // the file or variable of an unused answer may well be gone
		}
		outcomes[f.Key] = o
	}
	// A later answer, such as node.dhcp, can make an earlier one optional.
	for _, f := range fields {
		o := outcomes[f.Key]
		o.required = o.applies && f.Required != nil && f.Required.Met()
		if o.required && f.Propose != nil {
			o.defaultText = f.Propose()
		}
		outcomes[f.Key] = o
		if o.required && d.Get(f.Key) == "" && !d.WasReported(f.Key) {
			text := "is missing"
			if f.Placeholder != "" {
				text += "; for example " + f.Placeholder
			}
			r.report(Input{key: join(section, f.Key), node: d.position(f.Key)}, errors.New(text))
		}
	}
	return outcomes
}

func (r *Resolver) read(v Value, in Input) *yaml.Node {
	if err := checkPlaceholder(in.Text); err != nil && v.Shape.isPlain() {
		r.report(in, err)
		return nil
	}
	canonical, err := v.Read(r, in)
	r.report(in, err)
	return canonical
}

func (r *Resolver) report(in Input, err error) {
	if err == nil {
		return
	}
	p := r.draft.problem(in.key, in.node, err.Error())
	_, p.Unavailable = errors.AsType[unavailableError](err)
	r.problems = append(r.problems, p)
}

// Failed reports whether any of these keys already has a problem.
func (r *Resolver) Failed(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return r.draft.WasReported(key) || len(r.problems.For(key)) > 0 })
}

// Refuse reports a value that does not fit the others, unless it has a problem of its own.
func (r *Resolver) Refuse(key, format string, args ...any) {
	if !r.Failed(key) {
		p := r.draft.problem(key, r.draft.position(key), fmt.Sprintf(format, args...))
		p.Clash = true
		r.problems = append(r.problems, p)
	}
}

// RefuseBuild is Refuse for a rule that a cluster which is already built is exempt from.
func (r *Resolver) RefuseBuild(key, format string, args ...any) {
	before := len(r.problems)
	if r.Refuse(key, format, args...); len(r.problems) > before {
		r.problems[before].NewBuild = true
	}
}

var shellVariable = regexp.MustCompile(`^\$\{(\w+)\}$`)

func checkPlaceholder(text string) error {
	if template, ok := yamldoc.Template(text); ok {
		return placeholderError(template)
	}
	if shellVariable.MatchString(text) {
		return placeholderError(text)
	}
	return nil
}

func placeholderError(shown string) error {
	return fmt.Errorf("the placeholder %s was left in; write the value itself or, for a secret, file:PATH or env:NAME", shown)
}
