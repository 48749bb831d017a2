package answers

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// Resolve parses the answers, fills in defaults, follows references and checks
// that the values fit together. Whatever the problems, the Answers hold every
// value that could be read.
func (d *Draft) Resolve(src Sources) (*Answers, Problems) {
	r := d.resolve(src)
	r.checkRules()
	r.checkBuild()
	r.problems = slices.DeleteFunc(r.problems, func(p Problem) bool { return !src.Needs.has(p.Key) })
	if newBuild := func(p Problem) bool { return p.NewBuild }; slices.ContainsFunc(r.problems, newBuild) && src.Built != nil && src.Built(r.answers) {
		r.problems = slices.DeleteFunc(r.problems, newBuild)
	}
	return r.answers, r.problems.sorted()
}

// resolver is one pass over a draft.
type resolver struct {
	origin   // for the key that is being read
	all      Sources
	draft    *Draft
	answers  *Answers
	fields   []Field
	outcomes map[string]outcome
	problems Problems
}

type outcome struct {
	kept              bool // it applies, or lingers
	applies, required bool
	fallback          string
	tidy              *yaml.Node // the answer or its default in its one spelling; nil if malformed
}

// input is a value to read, or one item of it.
type input struct {
	key, text string
	node      *yaml.Node // where the file has it, if anywhere
	limit     int        // the most entries, if it is a list
}

func (d *Draft) resolve(src Sources) *resolver {
	a := new(Answers)
	r := &resolver{origin: origin{src, d.dir}, all: src, draft: d, answers: a, fields: fieldsOf(a, d)}
	r.outcomes = r.readFields(d, "", r.fields)
	a.Cluster.versionOmitted = d.Get("cluster.version") == ""
	if a.Cluster.Distribution == OKD && d.Get("cluster.pullSecret") == "" {
		a.Cluster.PullSecret = secret.New(OKDPullSecret)
	}
	for _, p := range r.problems {
		if p.Unavailable {
			a.unavailable = append(a.unavailable, p.Key)
		}
	}
	return r
}

// readFields reads the whole draft, or one record of a structured key.
func (r *resolver) readFields(d *Draft, section string, fields []Field) map[string]outcome {
	outcomes := map[string]outcome{}
	for _, f := range fields {
		e := d.entries[f.Key]
		applies := f.when.met()
		if !applies && (!f.lingers || e.text == "" || d.Get(f.when.decidedBy) == "") {
			continue
		}
		in := input{key: join(section, f.Key), text: e.text, node: e.node, limit: f.value.limit()}
		o := outcome{applies: applies, kept: true, fallback: f.fallback.get()}
		if e.text == "" && !d.wasReported(f.Key) {
			in.text = o.fallback
		}
		if section == "" {
			r.Sources = r.all.only(f.Key)
		}
		before := len(r.problems)
		if in.text != "" {
			o.tidy = r.read(f.value, in)
		}
		if !applies {
			r.problems = r.problems[:before] // an answer that merely lingers may well be gone
		}
		outcomes[f.Key] = o
	}
	// A later answer, such as node.dhcp, can make an earlier one optional.
	for _, f := range fields {
		o := outcomes[f.Key]
		o.required = o.applies && f.required != nil && f.required.met()
		if o.required && f.propose != nil {
			o.fallback = f.propose()
		}
		outcomes[f.Key] = o
		if o.required && d.Get(f.Key) == "" && !d.wasReported(f.Key) {
			text := "is missing"
			if f.Placeholder != "" {
				text += "; for example " + f.Placeholder
			}
			r.report(input{key: join(section, f.Key), node: d.place(f.Key)}, errors.New(text))
		}
	}
	return outcomes
}

func (r *resolver) read(v value, in input) *yaml.Node {
	if err := checkPlaceholder(in.text); err != nil && v.shape.isPlain() {
		r.report(in, err)
		return nil
	}
	tidy, err := v.read(r, in)
	r.report(in, err)
	return tidy
}

func (r *resolver) report(in input, err error) {
	if err == nil {
		return
	}
	p := r.draft.problem(in.key, in.node, err.Error())
	_, p.Unavailable = errors.AsType[unavailableError](err)
	r.problems = append(r.problems, p)
}

// failed reports whether any of these keys already has a problem.
func (r *resolver) failed(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return r.draft.wasReported(key) || len(r.problems.For(key)) > 0 })
}

// refuse reports a value that does not fit the others, unless it has a problem of its own.
func (r *resolver) refuse(key, format string, args ...any) {
	if !r.failed(key) {
		p := r.draft.problem(key, r.draft.place(key), fmt.Sprintf(format, args...))
		p.Clash = true
		r.problems = append(r.problems, p)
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
