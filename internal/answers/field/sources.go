package field

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers/yamldoc"
)

// Sources give the files and variables that references name. If a function is nil,
// what it would read is unavailable.
type Sources struct {
	LookupEnv func(name string) (string, bool)
	ReadFile  func(path string) ([]byte, error)
	ReadDir   func(path string) ([]fs.DirEntry, error)
	Home      string // what ~ stands for
	Needs     Needs
}

// only returns the sources for one key, which are empty if it is not needed.
func (s Sources) only(key string) Sources {
	if s.Needs.Has(key) {
		return s
	}
	return Sources{Home: s.Home}
}

// maxFile bounds a referenced file. Manifests with large CRDs reach several MiB.
const maxFile = 16 << 20

// ReadReferenced reads a file that an answer refers to, up to the size that is allowed.
func ReadReferenced(path string) ([]byte, error) { return yamldoc.ReadFile(path, maxFile) }

// ReadRegular is ReadReferenced without pipes and devices, on which a read may wait for ever.
func ReadRegular(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return ReadReferenced(path)
}

// unavailableError is a file or variable that cannot be read, or whose content
// cannot be used. It stops only the commands that need it.
type unavailableError struct{ error }

func unavailable(format string, args ...any) error {
	return unavailableError{fmt.Errorf(format, args...)}
}

// origin follows references for one draft.
type origin struct {
	Sources
	dir string
}

var homeVariable = regexp.MustCompile(`^\$(HOME|\{HOME\})(/|$)`)

// HomeAsTilde writes a leading $HOME as ~.
func HomeAsTilde(path string) string { return homeVariable.ReplaceAllString(path, "~$2") }

// absolute returns a path that means the same from any working folder. It keeps
// a leading ~, which also holds on another machine.
func (o origin) absolute(text string) (string, error) {
	path := HomeAsTilde(strings.TrimSpace(strings.TrimPrefix(text, "file:")))
	switch {
	case path == "":
		return "", errors.New("file: needs a path after it")
	case strings.ContainsAny(path, "\n\x00") || strings.Contains(path, `"auths"`) || strings.Contains(path, "PRIVATE KEY"):
		return "", errors.New("expected the path of a file, not its content")
	case strings.HasPrefix(path, "$"):
		return "", errors.New("a path cannot start with a variable other than $HOME; write it out")
	case path == "~" || strings.HasPrefix(path, "~/"):
		return path, nil
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	}
	return filepath.Abs(filepath.Join(o.dir, path))
}

// ExpandHome replaces a leading ~ with the home folder.
func (o origin) ExpandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok && o.Home != "" {
		return filepath.Join(o.Home, rest)
	}
	return path
}

func (o origin) readFile(path string) ([]byte, error) {
	path = o.ExpandHome(path)
	if o.ReadFile == nil {
		return nil, unavailable("cannot read %q", path)
	}
	data, err := o.ReadFile(path)
	switch {
	case err != nil:
		return nil, unavailable("cannot read %q: %w", path, err)
	case len(data) > maxFile:
		return nil, unavailable("%q is larger than %d MiB", path, maxFile>>20)
	}
	return data, nil
}

// readFiles reads the manifests in a folder, or else the one file at path.
func (o origin) readFiles(path string, extensions []string) ([]File, error) {
	paths := []string{path}
	if o.ReadDir != nil {
		if entries, err := o.ReadDir(o.ExpandHome(path)); err == nil {
			paths = nil
			for _, e := range entries {
				if !e.IsDir() && e.Name()[0] != '.' && slices.Contains(extensions, filepath.Ext(e.Name())) {
					paths = append(paths, filepath.Join(path, e.Name()))
				}
			}
		}
	}
	if len(paths) == 0 {
		return nil, unavailable("the folder %q holds no %s file", path, strings.Join(extensions, " or "))
	}
	var files []File
	for _, path := range paths {
		data, err := o.readFile(path)
		if err != nil {
			return nil, err
		}
		text := yamldoc.Text(data)
		if err := CheckYAML(text); err != nil {
			return nil, unavailable("%q: %w", path, err)
		}
		files = append(files, File{Name: filepath.Base(path), Data: []byte(yamldoc.Clean(text))})
	}
	return files, nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`)

// follow returns what file:PATH or env:NAME refers to. The canonical reference comes
// back even if that is unavailable.
func (o origin) follow(reference string) (content, canonical string, err error) {
	if name, ok := strings.CutPrefix(reference, "env:"); ok {
		if name = strings.TrimSpace(name); !variableName.MatchString(name) {
			return "", "", errors.New("env: needs the name of a variable after it, with no $")
		}
		if o.LookupEnv != nil {
			content, _ = o.LookupEnv(name)
		}
		if content = strings.TrimSpace(content); content == "" {
			err = unavailable("the environment variable %s is not set, or is empty", name)
		}
		return content, "env:" + name, err
	}
	path, err := o.absolute(reference)
	if err != nil {
		return "", "", err
	}
	data, err := o.readFile(path)
	if content = yamldoc.Text(data); err == nil && strings.TrimSpace(content) == "" {
		err = unavailable("the file %q is empty", path)
	}
	return content, "file:" + path, err
}
