package importer

import (
	"errors"
	"path/filepath"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/answers/yamldoc"
)

// inputs are the imported documents, sorted by kind.
type inputs struct {
	install, agent field
	ansible        *inventory
}

// document is one of the installer's configurations.
type document struct {
	root  field
	found bool // in a folder
}

// classify tells the files apart by what they hold, since names vary and kind may be absent.
func (im *importer) classify(files []File) (inputs, error) {
	found := inputs{ansible: newInventory()}
	var installs, agents []document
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
			switch kind := root.get("kind").scalar(); {
			case kind == "AgentConfig" || root.hasAny("rendezvousIP") || kind == "" && looksLikeAgentConfig(root):
				agents = append(agents, document{root, file.Found})
			case kind == "InstallConfig" || kind == "" && root.hasAny("baseDomain", "controlPlane", "pullSecret"):
				installs = append(installs, document{root, file.Found})
			case kind != "" && root.hasAny("apiVersion"):
				im.note(Dropped, root, "is neither an install-config nor an agent-config, and was passed over")
			case !found.ansible.add(root):
				im.note(Dropped, root, "holds nothing that snowiz knows")
			}
		}
	}
	var more answers.Problems
	found.install, more = im.chooseDocument(installs, "install-config")
	problems = append(problems, more...)
	found.agent, more = im.chooseDocument(agents, "agent-config")
	problems = append(problems, more...)
	if len(problems) == 0 && found.install.node == nil && found.agent.node == nil && !found.ansible.describesCluster() {
		problems = append(problems, answers.Problem{Text: "found no install-config, agent-config or known Ansible variable to import"})
		for _, n := range im.notes {
			problems = append(problems, answers.Problem{File: n.File, Line: n.Line, Column: 1, Text: n.Text})
		}
	}
	return found, problems.Err()
}

// looksLikeAgentConfig is false for a list of hosts that stands among Ansible variables.
func looksLikeAgentConfig(root field) bool {
	return root.hasAny("additionalNTPSources") ||
		root.get("hosts").first().hasAny("interfaces", "networkConfig", "hostname") && (root.hasAny("apiVersion", "metadata") || len(root.node.Content) == 2)
}

// chooseDocument returns the one document of a kind. In a folder, the file with the installer's
// own name goes before the copies beside it, and any file goes before a backup.
func (im *importer) chooseDocument(documents []document, kind string) (field, answers.Problems) {
	if len(documents) == 0 {
		return field{}, nil
	}
	const named, usual, other, backup = 0, 1, 2, 3
	rank := func(d document) int {
		switch name := filepath.Base(d.root.file); {
		case !d.found:
			return named
		case name == kind+".yaml":
			return usual
		case backupName.MatchString(name):
			return backup
		}
		return other
	}
	slices.SortStableFunc(documents, func(a, b document) int { return rank(a) - rank(b) })
	best := documents[0]
	if rank(best) == backup {
		im.note(Changed, best.root, "is a backup copy, and was read because no %s.yaml could be read", kind)
	}
	var problems answers.Problems
	for _, d := range documents[1:] {
		if rank(d) > rank(best) && (rank(d) == backup || filepath.Dir(d.root.file) == filepath.Dir(best.root.file)) {
			im.note(Dropped, d.root, "was passed over for %s; name this file to import it instead", best.root.file)
		} else {
			problems = append(problems, answers.Problem{File: d.root.file, Line: d.root.node.Line, Column: d.root.node.Column,
				Text: "is of the same kind as " + best.root.file + "; import one cluster at a time"})
		}
	}
	return best.root, problems
}
