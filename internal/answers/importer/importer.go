// Package importer owns turning other tools' files into answers: the agent-based
// installer's install-config.yaml and agent-config.yaml, and Ansible variables.
// Its output and its notes never hold a secret.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers"
	"snowiz/internal/answers/yamldoc"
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
	draft   *answers.Draft
	origins map[string]field // by the answer's key
	used    map[*yaml.Node]bool
	notes   []Note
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
	im.ansible(found.variables)
	im.installConfig(found.install)
	im.agentConfig(found.agent, found.install)
	im.dropUnused(found.install)
	im.dropUnused(found.agent)
	out := im.finish()
	slices.SortStableFunc(im.notes, func(a, b Note) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.File, b.File), a.Line-b.Line)
	})
	return out, slices.Compact(im.notes), nil
}

type inputs struct {
	install, agent field
	variables      variables
}

// classify tells the files apart by what they hold, since names vary and kind may be absent.
func (im *importer) classify(files []File) (inputs, error) {
	found := inputs{variables: variables{}}
	var problems answers.Problems
	for _, file := range files {
		documents, err := file.documents()
		if errors.Is(err, errVault) {
			im.notes = append(im.notes, Note{Kind: Dropped, File: file.Name, Line: 1, Text: err.Error()})
		} else if e, ok := errors.AsType[*yamldoc.Error](err); ok && file.Found {
			im.notes = append(im.notes, Note{Kind: Dropped, File: file.Name, Line: e.Line, Text: e.Text})
		} else if ok {
			problems = append(problems, answers.Problem{File: file.Name, Line: e.Line, Column: e.Column, Text: e.Text})
		}
		for _, n := range documents {
			root := field{file: file.Name, node: n}
			var place *field
			switch kind := root.get("kind").scalar(); {
			case kind == "AgentConfig" || root.hasAny("rendezvousIP", "additionalNTPSources") || root.get("hosts").first().hasAny("interfaces", "networkConfig", "hostname"):
				place = &found.agent
			case root.hasAny("baseDomain", "controlPlane", "pullSecret"):
				place = &found.install
			case found.variables.collect(im, root) || file.Found:
			default:
				im.note(Dropped, root, "holds nothing that snowiz knows")
			}
			if place != nil && place.node != nil {
				problems = append(problems, answers.Problem{File: file.Name, Line: n.Line, Column: n.Column, Text: "is of the same kind as " + place.file + "; import one cluster at a time"})
			} else if place != nil {
				*place = root
			}
		}
	}
	if len(problems) == 0 && found.install.node == nil && found.agent.node == nil && len(found.variables) == 0 {
		problems = append(problems, answers.Problem{Text: "found no install-config, agent-config or known Ansible variable to import"})
		for _, n := range im.notes {
			problems = append(problems, answers.Problem{File: n.File, Line: n.Line, Column: 1, Text: n.Text})
		}
	}
	return found, problems.Err()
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
	if earlier := im.origins[key]; earlier.node != nil && earlier.file != from.file && !strings.EqualFold(im.draft.Get(key), text) {
		im.note(Dropped, earlier, "%s gives %s too, and wins", from.file, key)
	}
	im.draft.Set(key, text)
	im.origins[key] = from
}

func (im *importer) take(key string, from field) { im.set(key, im.text(from), from) }

// refer gives a secret key a reference, and says what to put there.
func (im *importer) refer(key, reference string, from field) {
	im.set(key, reference, from)
	place := strings.NewReplacer("env:", "the environment variable ", "file:", "the file ").Replace(reference)
	if from.node == nil {
		im.note(Needed, field{path: key}, "put it in %s", place)
		return
	}
	im.used[from.node] = true
	what := "is secret, and was not copied"
	if why := unusable(from.node); why != "" {
		what = why
	}
	im.note(Needed, from, "%s; put the value in %s, which %s refers to", what, place, key)
}

// finish takes out what the answers refuse or do not use, and says what is still missing.
func (im *importer) finish() []byte {
	_, problems := im.draft.Resolve(answers.Sources{})
	for _, f := range answers.Fields() {
		for _, p := range problems.For(f.Key) {
			if from, given := im.origins[f.Key]; given && !p.Unavailable && !p.Clash {
				im.note(Dropped, from, "as %s: %s", p.Key, p.Text)
				im.draft.Set(f.Key, "")
			}
		}
	}
	out := im.draft.Marshal()
	saved, _ := answers.Read("", out) // Resolve, below, has the rest to say
	for _, f := range answers.Fields() {
		switch given, canonical := im.draft.Get(f.Key), saved.Get(f.Key); {
		case given != "" && canonical == "":
			im.note(Dropped, im.origins[f.Key], "%s has no use with the other answers", f.Key)
		case f.Kind == answers.KindFileOnly || f.Key == "cluster.sshKeys" || strings.Contains(given, "\n"): // too long for a note
		case strings.ReplaceAll(given, " ", "") != strings.ReplaceAll(canonical, " ", ""):
			im.note(Changed, im.origins[f.Key], "is written as %s: %s", f.Key, canonical)
		}
	}
	_, problems = im.draft.Resolve(answers.Sources{})
	for _, p := range problems {
		if !p.Unavailable {
			im.note(Needed, field{path: p.Key}, "%s", p.Text)
		}
	}
	return out
}
