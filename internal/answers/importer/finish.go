package importer

import (
	"slices"
	"strings"

	"snowiz/internal/answers"
)

// finish takes out what the answers refuse or do not use, and says what is still missing.
func (im *importer) finish() []byte {
	im.dropRefused()
	im.dropRefused() // without a refused value, others are read that depend on it
	trial, standIns := im.completed()
	out := trial.Marshal()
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
	_, problems := trial.Resolve(answers.Sources{})
	for _, p := range problems {
		if !p.Unavailable && !slices.ContainsFunc(standIns, func(s standIn) bool { return strings.Contains(p.Text, s.text) }) {
			im.note(Needed, field{path: p.Key}, "%s", p.Text)
		}
	}
	for _, s := range standIns {
		im.note(Needed, field{path: s.key}, "is missing; %s", s.hint)
	}
	return im.withGivenMembersOnly(out)
}

// dropRefused takes out each malformed value. A further node loses only that member, and stays in the list.
func (im *importer) dropRefused() {
	trial, _ := im.completed()
	_, problems := trial.Resolve(answers.Sources{})
	refused := func(key string, from field) (is bool) {
		for _, p := range problems.For(key) {
			if !p.Unavailable && !p.Clash {
				im.note(Dropped, from, "as %s: %s", p.Key, p.Text)
				is = true
			}
		}
		return is
	}
	for _, f := range answers.Fields() {
		if from, given := im.origins[f.Key]; given && im.draft.Get(f.Key) != "" && refused(f.Key, from) {
			im.draft.Set(f.Key, "")
		}
	}
	for i, e := range im.entries {
		for _, member := range entryKeys {
			if e[member].text != "" && refused(memberKey(i, member), e[member].from) {
				delete(e, member)
			}
		}
	}
}
