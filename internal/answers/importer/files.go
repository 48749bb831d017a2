package importer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers"
	"snowiz/internal/answers/yamldoc"
)

// File is one input.
type File struct {
	Name  string
	Data  []byte
	Found bool // in a folder, so it may be anything
}

const (
	vaultHeader = "$ANSIBLE_VAULT;"
	maxFiles    = 500
)

var errVault = errors.New("the file is encrypted with Ansible Vault, and was not read")

// ReadFiles reads the named files, and the YAML files and inventories under the
// named folders. The error is an answers.Problems.
func ReadFiles(paths ...string) ([]File, error) {
	var files []File
	var problems answers.Problems
	for _, path := range paths {
		names, found := []string{path}, false
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			names, found = candidates(path), true
		}
		if len(names) > maxFiles {
			problems = append(problems, answers.Problem{File: path, Text: "the folder holds too many files; name the ones to import"})
			continue
		}
		for _, name := range names {
			if slices.ContainsFunc(files, func(f File) bool { return filepath.Clean(f.Name) == filepath.Clean(name) }) {
				continue
			}
			data, err := yamldoc.ReadFile(name, yamldoc.MaxSize)
			if err != nil {
				problems = append(problems, answers.Problem{File: name, Text: "cannot read the file: " + err.Error()})
			}
			files = append(files, File{name, data, found})
		}
	}
	return files, problems.Err()
}

// backupName matches the copy that users keep, since the installer deletes the files that it reads.
var backupName = regexp.MustCompile(`^(install|agent)-config(\.ya?ml)?([._-](bak|bk|bkp|backup|back|orig|original|old|save|saved|copy)[\w.-]*|~)$`)

var ansibleFolder = regexp.MustCompile(`/(group_vars|host_vars|inventory|inventories)/`)

// isCandidate reports whether a file in a folder is worth reading. A link to a file counts as that file.
func isCandidate(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	name := filepath.Base(path)
	switch filepath.Ext(name) {
	case ".yaml", ".yml", ".ini":
		return true
	case "", ".json":
		absolute, _ := filepath.Abs(path) // without a working folder, the name alone decides
		return name == "hosts" || name == "inventory" || ansibleFolder.MatchString(filepath.ToSlash(absolute)) || backupName.MatchString(name)
	}
	return backupName.MatchString(name)
}

// candidates lists a folder's files in the order of Ansible's precedence, the weakest first.
func candidates(dir string) []string {
	var names []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, _ error) error {
		switch {
		case len(names) > maxFiles:
			return fs.SkipAll
		case e == nil || path == ".": // what cannot be listed has nothing to import
		case e.IsDir() && (e.Name()[0] == '.' || slices.Contains([]string{"tasks", "templates", "handlers", "collections", "molecule"}, e.Name())):
			return fs.SkipDir
		case e.Name()[0] != '.' && isCandidate(filepath.Join(dir, path)):
			names = append(names, filepath.Join(dir, path))
		}
		return nil
	})
	rank := func(name string) int {
		name = "/" + name
		for i, folder := range []string{"/vars/", "/host_vars/", "/group_vars/"} {
			if strings.Contains(name, folder) {
				return 3 - i
			}
		}
		if strings.Contains(name, "/defaults/") {
			return -1
		}
		return 0
	}
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	return names
}

func (f File) documents() ([]*yaml.Node, error) {
	text := yamldoc.Text(f.Data)
	switch {
	case strings.HasPrefix(text, vaultHeader):
		return nil, errVault
	case len(f.Data) <= yamldoc.MaxSize && isINI(text):
		if err := yamldoc.CheckUTF8(iniComment.ReplaceAllString(text, "")); err != nil {
			return nil, err
		}
		return []*yaml.Node{fromINI(text)}, nil
	}
	return yamldoc.Parse(f.Data)
}
