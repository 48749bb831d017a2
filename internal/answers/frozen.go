package answers

import (
	"slices"
	"strings"
)

// OnChange says what changing an answer means once the cluster has booted.
type OnChange int

// The degrees of OnChange.
const (
	ApplyChange  OnChange = iota // the next run applies it
	WarnOfChange                 // the cluster keeps the old value, and a run warns
	RefuseChange                 // a run refuses it; only a rebuild applies it
)

// Freeze returns a key's OnChange. An unknown key is ApplyChange.
func OnChangeOf(key string) OnChange {
	f, _ := Lookup(key)
	return f.OnChange
}

// Frozen returns each answer that is baked into the image or the cluster, as
// text by key. Secrets and file contents are digests, and an unset answer is
// empty. An answer whose source was unavailable is left out.
func (a *Answers) Frozen() map[string]string {
	frozen := map[string]string{}
	for _, f := range fieldsOf(a, NewDraft()) {
		if f.OnChange != ApplyChange && !slices.ContainsFunc(a.unavailable, func(key string) bool { return within(key, f.Key) }) {
			frozen[f.Key] = f.value.frozen()
		}
	}
	return frozen
}

// Change is a frozen answer that differs from the seal.
type Change struct {
	Key, Was, Now string
	OnChange      OnChange
}

// Changed compares the answers with what Frozen returned earlier. A key that
// either side lacks, such as one that a later release added, has not changed.
func (a *Answers) Changed(seal map[string]string) []Change {
	var changes []Change
	frozen := a.Frozen()
	for _, f := range Fields() {
		was, sealed := seal[f.Key]
		if now, known := frozen[f.Key]; sealed && known && was != now && !isReencoded(was, now) {
			changes = append(changes, Change{f.Key, was, now, f.OnChange})
		}
	}
	return changes
}

// replacedMark follows the digest of a file in which bytes that are not UTF-8 were replaced.
const replacedMark = " (not all UTF-8)"

func markOf(text string) string {
	if strings.Contains(text, "\ufffd") {
		return replacedMark
	}
	return ""
}

func documentDigest(text string) string { return digest(text) + markOf(text) }

// isReencoded reports whether two digests cannot be compared. The first release
// read such a file as Windows-1252, and so sealed another digest of the same bytes.
func isReencoded(was, now string) bool {
	return was != "" && !strings.HasSuffix(was, replacedMark) && strings.HasSuffix(now, replacedMark)
}
