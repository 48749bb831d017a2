package backups

import (
	"testing"

	"snowiz/internal/backup"
	"snowiz/internal/state"
)

func TestRestoreRepairsOnlyWhatIsWorseThanTheBackups(t *testing.T) {
	const (
		good, other = "AAAAA-BBBBB-CCCCC-DDDDD", "ZZZZZ-BBBBB-CCCCC-DDDDD"
		yaml        = "cluster:\n  name: sno\nvm:\n  cores: 8\n"
	)
	password, knownHosts, token := state.BuildFile("b", state.Password), state.BuildFile("b", state.KnownHosts), "secrets/proxmox.tokenSecret"
	for about, c := range map[string]struct {
		name, recorded, ours, theirs string // nothing is recorded in a folder of the first release
		taken                        bool
	}{
		"one changed character":            {password, good, other, good, true},
		"the same without a digest":        {password, "", other, good, true},
		"the backup's is cut short":        {password, good, good, good[:11], false},
		"the same, in the first release":   {password, "", good, good[:11], false},
		"both are damaged":                 {password, good, good[:11], good[:5], false},
		"a secret typed anew":              {token, "new", "new", "old", false},
		"a secret typed anew, then cut":    {token, "new", "ne", "old", true},
		"a secret typed anew, no digest":   {token, "", "new", "old", false},
		"a secret cut short, no digest":    {token, "", "ol", "old", true},
		"answers cut at a line's end":      {state.AnswersFile, yaml, yaml[:21], yaml, true},
		"answers cut, no digest":           {state.AnswersFile, "", yaml[:21], yaml, true},
		"answers shortened by a later run": {state.AnswersFile, yaml[:21], yaml[:21], yaml, false},
		"answers with lines added":         {state.AnswersFile, yaml, yaml + "# mine\n", yaml, false},
		"answers with rubbish added":       {state.AnswersFile, yaml, yaml + "]: [", yaml, true},
		"a host key cut short":             {knownHosts, "", "host ssh-ed", "host ssh-ed25519 AAAA\n", true},
		"the user's file, edited":          {"manifests/a.yaml", "", "a: 2\n", "a: 1\n", false},
		"the user's file, zeroed":          {"manifests/a.yaml", "", "\x00\x00", "a: 1\n", true},
	} {
		here, kept := Folder{Files: backup.Files{c.name: []byte(c.ours)}}, Folder{Files: backup.Files{c.name: []byte(c.theirs)}}
		if c.recorded != "" {
			here.Facts.Digests.Record(c.name, []byte(c.recorded))
		}
		take, err := here.repair(kept)
		if _, taken := take[c.name]; taken != c.taken || err != nil {
			t.Errorf("%s: taken is %t: %v", about, taken, err)
		}
		facts := here.Facts
		if data, ok := take[state.FactsFile]; ok {
			facts, _ = state.Decode("", data)
		}
		if c.taken && facts.Digests.Differ(c.name, take[c.name]) {
			t.Errorf("%s: the file that was taken counts as damaged", about)
		}
	}
}

func TestTwoWorkstationsMergedContextsConverge(t *testing.T) {
	folder := func(files ...string) (f Folder) {
		for _, file := range files {
			f.Facts.Merged = append(f.Facts.Merged, state.Merge{File: file, Context: "sno"})
		}
		data, _ := state.Encode(f.Facts)
		f.Files = backup.Files{state.FactsFile: data}
		return f
	}
	both := folder("/laptop", "/desk")
	for _, c := range [][2]Folder{{folder("/desk"), folder("/laptop")}, {folder("/laptop"), both}} {
		if take, err := c[0].replace(c[1]); err != nil || string(take[state.FactsFile]) != string(both.Files[state.FactsFile]) {
			t.Errorf("the facts become %s: %v", take[state.FactsFile], err)
		}
	}
}
