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
			data, err := yamldoc.ReadFile(name, yamldoc.MaxSize)
			if err != nil {
				problems = append(problems, answers.Problem{File: name, Text: "cannot read the file: " + err.Error()})
			}
			files = append(files, File{name, data, found})
		}
	}
	return files, problems.Err()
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
		case !e.Type().IsRegular() || e.Name()[0] == '.':
		case slices.Contains([]string{".yaml", ".yml", ".ini"}, filepath.Ext(path)), e.Name() == "hosts", e.Name() == "inventory",
			filepath.Ext(path) == "" && strings.Contains(path, "_vars/"):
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

var iniLine = regexp.MustCompile(`(?m)^(\[[\w:-]+\]|` + proxmoxHost + `\s+\w+=.*)\s*$`)

var iniComment = regexp.MustCompile(`(?m)^[ \t]*[#;].*| #.*`)

func (f File) documents() ([]*yaml.Node, error) {
	text := yamldoc.Text(f.Data)
	switch {
	case strings.HasPrefix(text, vaultHeader):
		return nil, errVault
	case len(f.Data) <= yamldoc.MaxSize && iniLine.MatchString(text):
		if err := yamldoc.CheckUTF8(iniComment.ReplaceAllString(text, "")); err != nil {
			return nil, err
		}
		return []*yaml.Node{fromINI(text)}, nil
	}
	return yamldoc.Parse(f.Data)
}

var iniSetting = regexp.MustCompile(`(?:^|\s)(\w+)\s*=\s*("[^"]*"|'[^']*'|\{\{.*?\}\}\S*|\S*)`)

// fromINI turns an INI inventory into the YAML one with the same variables and Proxmox host.
func fromINI(text string) *yaml.Node {
	root := yamldoc.Mapping()
	root.Line, root.Column = 1, 1
	inVars := false
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " #")
		words, section := strings.Fields(line), "all.vars."
		switch {
		case len(words) == 0 || line[0] == '#' || line[0] == ';':
			continue
		case line[0] == '[':
			inVars = strings.HasSuffix(line, ":vars]")
		case words[0] == proxmoxHost:
			section = "all.hosts." + proxmoxHost + "."
		case !inVars:
			continue
		}
		for _, setting := range iniSetting.FindAllStringSubmatch(line, -1) {
			value := yamldoc.String(strings.Trim(setting[2], `"'`))
			value.Line = i + 1
			yamldoc.Put(root, section+setting[1], value)
			if section == "all.vars." {
				break // the rest of the line belongs to the value
			}
		}
	}
	return root
}
