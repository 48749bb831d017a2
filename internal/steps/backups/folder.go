package backups

import (
	"bytes"
	"maps"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/backup"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// Folder is the content of a cluster's folder, on this workstation or in a backup.
type Folder struct {
	Facts state.Facts
	Files backup.Files
}

// includes reports whether f has all that a backup of it has, so that restoring need only repair it.
func (f Folder) includes(kept Folder) bool {
	id := kept.Facts.Backup.Latest().ID
	return f.Facts.Seal.Build == kept.Facts.Seal.Build && f.Facts.PKI.Revision >= kept.Facts.PKI.Revision && (id == "" || f.Facts.Backup.Knows(id))
}

// repair returns the files to take from a backup that f includes: those that are
// missing or damaged, with the facts if a digest has to follow.
func (f Folder) repair(kept Folder) (backup.Files, error) {
	take, facts := backup.Files{}, f.Facts
	facts.Digests = maps.Clone(facts.Digests)
	for name, theirs := range kept.Files {
		switch ours, present := f.Files[name]; {
		case name == state.FactsFile, present && bytes.Equal(ours, theirs):
			continue
		case name == state.SignerFile && kept.Facts.PKI.Revision < facts.PKI.Revision && facts.Digests.Differ(name, theirs):
			continue // the key of a CA that has since been replaced
		case present && (!f.isDamaged(name, theirs) || !kept.isWhole(name, theirs)):
			continue
		}
		if take[name] = theirs; facts.Digests.Differ(name, theirs) && kept.isWhole(name, theirs) {
			facts.Digests.Record(name, theirs)
		}
	}
	var err error
	if !maps.EqualFunc(facts.Digests, f.Facts.Digests, slices.Equal) {
		take[state.FactsFile], err = state.Encode(facts)
	}
	return take, err
}

// replace returns the files to take from a backup whose state takes the place of f's.
func (f Folder) replace(kept Folder) (backup.Files, error) {
	take := maps.Clone(kept.Files)
	maps.DeleteFunc(take, func(name string, theirs []byte) bool {
		return name != state.FactsFile && !kept.isWhole(name, theirs) && kept.isWhole(name, f.Files[name])
	})
	// Merged contexts are in this workstation's files. Those of other workstations
	// stay listed, or each restore would be a change that they must restore in turn.
	facts := kept.Facts.WithMergesOf(f.Facts)
	var err error
	if len(f.Facts.Merged) > 0 {
		take[state.FactsFile], err = state.Encode(facts)
	}
	return take, err
}

// isWhole judges a file's content by the folder's digests. The answers may have been edited.
func (f Folder) isWhole(name string, data []byte) bool {
	if name != state.AnswersFile {
		return cluster.Whole(f.Facts.Digests, name, data)
	}
	_, problems := answers.Read(name, data)
	return cluster.WellFormed(name, data) && len(problems) == 0
}

// isDamaged judges one of the folder's files, given its copy in the backup.
func (f Folder) isDamaged(name string, theirs []byte) bool {
	switch ours := f.Files[name]; {
	case f.Facts.Digests.Match(name, ours) && name == state.AnswersFile:
		return false
	case !f.isWhole(name, ours):
		return true
	case name == state.AnswersFile: // an edit cannot be told from damage, unless it only added lines
		return !bytes.HasPrefix(ours, theirs)
	default:
		return f.Facts.Digests[name] == nil && contradicts(name, ours, theirs)
	}
}
