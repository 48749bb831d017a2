package importer

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/yamldoc"
)

var (
	iniComment  = regexp.MustCompile(`(?m)^[ \t]*[#;].*|[ \t]#.*`)
	iniSection  = regexp.MustCompile(`(?m)^\[([\w.-]+)(?::(\w+))?\][ \t]*(?:[#;].*)?$`)
	iniStart    = regexp.MustCompile(`^\s*([\w.-]+[ \t]+)?\w+[ \t]*=`)
	iniVariable = regexp.MustCompile(`^(\w+)\s*=\s*("[^"]*"\s*(?:#.*)?$|'[^']*'\s*(?:#.*)?$|.*)`)
	iniSetting  = regexp.MustCompile(`\s(\w+)\s*=\s*("[^"]*"|'[^']*'|\{\{.*?\}\}\S*|\S*)|\s#.*`)
)

// isINI reports whether text has a section, or begins with a setting. Neither is the start of a YAML mapping.
func isINI(text string) bool {
	return iniSection.MatchString(text) || iniStart.MatchString(iniComment.ReplaceAllString(text, ""))
}

// fromINI turns an INI inventory into the YAML one that means the same.
func fromINI(text string) *yaml.Node {
	root := yamldoc.Mapping()
	root.Line, root.Column = 1, 1
	group, part := "all", "hosts"
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		if section := iniSection.FindStringSubmatch(line); section != nil {
			if group, part = section[1], section[2]; part == "" {
				part = "hosts"
			}
			continue
		}
		// In a :vars section, the value runs to the end of the line.
		if setting := iniVariable.FindStringSubmatch(line); setting != nil {
			yamldoc.Put(mappingAt(root, i+1, group, "vars"), setting[1], iniValue(setting[2], i+1))
			continue
		}
		member := mappingAt(root, i+1, group, part, strings.Fields(line)[0])
		for _, setting := range iniSetting.FindAllStringSubmatch(line, -1) {
			if setting[1] != "" {
				yamldoc.Put(member, setting[1], iniValue(setting[2], i+1))
			}
		}
	}
	return root
}

// mappingAt returns the mapping under a path of keys, and makes it if need be. Unlike with yamldoc.Put, a key may have dots.
func mappingAt(n *yaml.Node, line int, path ...string) *yaml.Node {
	for _, key := range path {
		inner := yamldoc.Get(n, key)
		if inner == nil {
			inner = yamldoc.Mapping()
			inner.Line = line
			n.Content = append(n.Content, yamldoc.String(key), inner)
		}
		n = inner
	}
	return n
}

var (
	iniQuoted = regexp.MustCompile(`^(?:"([^"]*)"|'([^']*)')\s*(?:#.*)?$`)
	iniList   = regexp.MustCompile(`^\[([^{}\[\]]*)\]$`)
)

// iniValue reads a text, or a Python list of texts.
func iniValue(text string, line int) *yaml.Node {
	if quoted := iniQuoted.FindStringSubmatch(text); quoted != nil {
		text = quoted[1] + quoted[2]
	} else {
		text = strings.TrimSpace(iniComment.ReplaceAllString(text, ""))
	}
	n := yamldoc.String(text)
	if list := iniList.FindStringSubmatch(text); list != nil {
		n = yamldoc.Sequence()
		for item := range strings.SplitSeq(list[1], ",") {
			if item = strings.TrimSpace(item); item != "" {
				n.Content = append(n.Content, iniValue(item, line))
			}
		}
	}
	n.Line = line
	return n
}
