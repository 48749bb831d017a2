// Package importer owns turning other tools' files into answers: the agent-based
// installer's install-config.yaml and agent-config.yaml, and Ansible variables.
// Its output and its notes never hold a secret.
package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers"
)

// Kind says what became of something in the imported files.
type Kind string

// The kinds of Note, in the order in which they are listed.
const (
	Changed Kind = "changed"
	Dropped Kind = "dropped"
	Needed  Kind = "needed"
)

// Note is one thing that the user should know about an import.
type Note struct {
	Kind Kind
	File string // empty if no file says anything about it
	Line int
	Name string // the imported field, or else the answer's key
	Text string
}

func (n Note) String() string {
	parts := []string{string(n.Kind)}
	if n.File != "" {
		parts = append(parts, fmt.Sprintf("%s:%d", n.File, n.Line))
	}
	if n.Name != "" {
		parts = append(parts, n.Name)
	}
	return strings.Join(append(parts, n.Text), ": ")
}

type importer struct {
	draft       *answers.Draft
	origins     map[string]field // by the answer's key
	used        map[*yaml.Node]bool
	notes       []Note
	layout      layout
	entries     []entry // the further nodes
	pullSecrets []field // every place that gives the pull secret
}

// Import returns an answers file, which may still lack answers, and notes on
// what it changed, dropped or needs. Where Ansible files disagree, the later one
// wins; the installer's files win over them. The error is an answers.Problems.
func Import(files []File) ([]byte, []Note, error) {
	im := &importer{draft: answers.NewDraft(), origins: map[string]field{}, used: map[*yaml.Node]bool{}}
	found, err := im.classify(files)
	if err != nil {
		return nil, nil, err
	}
	im.ansible(found.ansible)
	im.installConfig(found.install)
	im.agentConfig(found.agent, found.install)
	im.splitDottedName()
	im.pullSecret()
	im.placeHosts()
	im.dropUnusedVariables(found.ansible)
	im.dropUnused(found.install)
	im.dropUnused(found.agent)
	out := im.finish()
	slices.SortStableFunc(im.notes, func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	return out, slices.Compact(im.notes), nil
}

func (im *importer) note(kind Kind, f field, format string, args ...any) {
	n := Note{Kind: kind, Name: f.path, Text: fmt.Sprintf(format, args...)}
	if f.node != nil {
		n.File, n.Line = f.file, f.node.Line
	}
	im.notes = append(im.notes, n)
}

func (im *importer) set(key, text string, from field) {
	if text == "" {
		return
	}
	if earlier := im.origins[key]; earlier.node != nil && earlier.node != from.node && !strings.EqualFold(im.draft.Get(key), text) {
		im.note(Dropped, earlier, "%s gives %s too, and wins", from.nameFrom(earlier), key)
	}
	im.draft.Set(key, text)
	im.origins[key] = from
}

func (im *importer) take(key string, from field) { im.set(key, im.text(from), from) }

func (im *importer) put(key string, v value) { im.set(key, v.text, v.from) }

// prefer puts a value in the place of one from a weaker file, and reports that one if they differ.
func (im *importer) prefer(place *value, v value) {
	if v.text == "" {
		return
	}
	if place.text != "" && place.text != v.text {
		im.note(Dropped, place.from, "%s gives another value, and wins", v.from.nameFrom(place.from))
	}
	*place = v
}

// refer gives a secret key a reference, and says what to put there.
func (im *importer) refer(key, reference string, from field) {
	im.draft.Set(key, reference)
	im.origins[key] = from
	place := strings.NewReplacer("env:", "the environment variable ", "file:", "the file ").Replace(reference)
	if from.node == nil {
		im.note(Needed, field{path: key}, "put it in %s", place)
		return
	}
	im.used[from.node] = true
	what := "is secret, and was not copied"
	if why := unusable(from.node); why != "" {
		what = why
	} else if from.isEmpty() {
		what = "is empty"
	}
	im.note(Needed, from, "%s; put the value in %s, which %s refers to", what, place, key)
}
