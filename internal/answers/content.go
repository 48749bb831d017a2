package answers

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
	"snowiz/internal/secret"
)

// content is text that is given in place, or by file:PATH or env:NAME.
type content struct {
	parse func(string) (string, error)
	// isPath tells a path that lacks its "file:" from the content itself. It is
	// nil where the two cannot be told apart.
	isPath func(string) bool
}

func (c content) refers(text string) bool {
	return secret.IsReference(text) || c.isPath != nil && c.isPath(text)
}

func (c content) read(r *resolver, text string) (parsed, tidy string, err error) {
	if held := r.draft.held[text]; !held.IsZero() {
		parsed, err = c.parse(held.Reveal())
		return parsed, text, err
	}
	if !c.refers(text) {
		parsed, err = c.parse(text)
		return parsed, parsed, err
	}
	if text, tidy, err = r.follow(text); err != nil {
		return "", tidy, err
	}
	if parsed, err = c.parse(strings.TrimSpace(text)); err != nil {
		if e, ok := errors.AsType[*yamldoc.Error](err); ok {
			e.Line += strings.Count(text[:len(text)-len(strings.TrimLeftFunc(text, unicode.IsSpace))], "\n")
		}
		return "", tidy, unavailable("%s: %w", tidy, err)
	}
	return parsed, tidy, nil
}

func (c content) value(kind Kind, s shape, store func(string), frozen func() string) value {
	return value{kind: kind, shape: s, refers: c.refers, frozen: frozen, read: func(r *resolver, in input) (*yaml.Node, error) {
		parsed, tidy, err := c.read(r, in.text)
		store(parsed)
		return spelled(tidy), err
	}}
}

func spelled(text string) *yaml.Node {
	if text == "" {
		return nil
	}
	return yamldoc.String(text)
}

// looksLikePath errs towards content: a path is shown in errors, a secret must not be.
func looksLikePath(text string) bool {
	if strings.ContainsAny(text, "\n{\"") || secretLike.MatchString(text[strings.LastIndex(text, "/")+1:]) {
		return false
	}
	for _, prefix := range []string{"/", "~/", "./", "../"} {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	for _, suffix := range []string{".json", ".txt", ".pub", ".pem", ".key"} {
		if strings.HasSuffix(text, suffix) && !strings.Contains(text, " AAAA") {
			return true
		}
	}
	return false
}

func secretOf(place *secret.Value, s shape, c content) value {
	v := c.value(KindSecret, s, func(text string) { *place = secret.New(text) }, func() string { return digest(place.Reveal()) })
	v.secret = place
	return v
}

// document reads a file's content, which may also stand in the answers.
func document(place *[]byte, s shape, check func(string) error) value {
	c := content{
		parse: func(text string) (string, error) {
			if err := check(text); err != nil {
				return "", err
			}
			return strings.TrimSpace(yamldoc.Clean(text)) + "\n", nil
		},
		isPath: func(text string) bool {
			return !strings.ContainsAny(text, "\n{") && !strings.Contains(text, ": ") && !strings.HasSuffix(text, ":") && !strings.HasPrefix(text, "-----")
		},
	}
	store := func(text string) {
		if text != "" {
			*place = []byte(text)
		}
	}
	return c.value(KindPath, s, store, func() string { return documentDigest(string(*place)) })
}

func checkYAML(text string) error {
	if len(text) > yamldoc.MaxSize {
		return yamldoc.CheckValues(text) // the rest is left to the program that applies it
	}
	documents, err := yamldoc.Parse([]byte(text))
	for _, d := range documents {
		if d.Kind == yaml.ScalarNode {
			return fmt.Errorf("line %d: expected YAML keys", d.Line)
		}
	}
	return err
}

// files reads a list of files and folders.
func files(place *[]File, extensions ...string) value {
	lines := func(text string) []string { return strings.Split(text, "\n") }
	return value{
		kind: KindPath, shape: shapeLines,
		read: func(r *resolver, in input) (*yaml.Node, error) {
			return gather(r, in, place, lines, func(text string) ([]File, string, error) {
				path, err := r.absolute(text)
				if err != nil {
					return nil, "", err
				}
				found, err := r.readFiles(path, extensions)
				return found, path, err
			}), nil
		},
		frozen: func() string {
			var all strings.Builder
			mark := ""
			for _, f := range *place {
				fmt.Fprintf(&all, "%q %s\n", f.Name, digest(string(f.Data)))
				mark = cmp.Or(mark, markOf(string(f.Data)))
			}
			return digest(all.String()) + mark
		},
	}
}

// path reads the name of something on the workstation that is used later.
func path(place *string) value {
	return value{kind: KindPath, frozen: func() string { return *place }, read: func(r *resolver, in input) (*yaml.Node, error) {
		if strings.HasPrefix(in.text, "env:") {
			return nil, errors.New("expected a path; env:NAME is for secrets and file contents")
		}
		absolute, err := r.absolute(in.text)
		*place = r.expand(absolute)
		return spelled(absolute), err
	}}
}

// remotePath matches the host in [USER@]HOST:PATH and in ssh://HOST/PATH.
var remotePath = regexp.MustCompile(`^(ssh://[^/:]+|[^/:]+:)`)

// backupDir is a path on the workstation, or on backup.ssh if that is given.
func backupDir(b *Backup) value {
	v := path(&b.Dir)
	local := v.read
	v.read = func(r *resolver, in input) (*yaml.Node, error) {
		if remote := remotePath.FindString(in.text); remote != "" && !secret.IsReference(in.text) {
			return nil, fmt.Errorf("%s names a host; give that as backup.ssh, and only the folder here", quote(strings.TrimSuffix(remote, ":")))
		}
		if r.draft.Get("backup.ssh") == "" {
			return local(r, in)
		}
		dir, err := parseLine(homeVariable.ReplaceAllString(in.text, "~$2"))
		// No remote shell expands ~, but a relative path starts in the same place.
		if b.Dir = dir; dir == "~" || strings.HasPrefix(dir, "~/") {
			b.Dir = "." + dir[1:]
		}
		return spelled(dir), err
	}
	return v
}

func digest(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
}
