package field

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// File is the content of a user's file, under its base name.
type File struct {
	Name string
	Data []byte
}

// Files reads a list of files and folders.
func Files(target *[]File, extensions ...string) Value {
	lines := func(text string) []string { return strings.Split(text, "\n") }
	return Value{
		Kind: KindPath, Shape: ShapeLines,
		yamlFiles: func() []File { return *target },
		Read: func(r *Resolver, in Input) (*yaml.Node, error) {
			return ReadList(r, in, target, lines, func(text string) ([]File, string, error) {
				path, err := r.absolute(text)
				if err != nil {
					return nil, "", err
				}
				found, err := r.readFiles(path, extensions)
				return found, path, err
			}), nil
		},
		Frozen: func() string {
			var all strings.Builder
			mark := ""
			for _, f := range *target {
				fmt.Fprintf(&all, "%q %s\n", f.Name, Digest(string(f.Data)))
				mark = cmp.Or(mark, replacedMarkOf(string(f.Data)))
			}
			return Digest(all.String()) + mark
		},
	}
}

// Path reads the name of something on the workstation that is used later.
func Path(target *string) Value {
	return Value{Kind: KindPath, Frozen: func() string { return *target }, Read: func(r *Resolver, in Input) (*yaml.Node, error) {
		if strings.HasPrefix(in.Text, "env:") {
			return nil, errors.New("expected a path; env:NAME is for secrets and file contents")
		}
		absolute, err := r.absolute(in.Text)
		*target = r.ExpandHome(absolute)
		return TextNode(absolute), err
	}}
}
