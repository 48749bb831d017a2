package field

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Problem is one mistake in the answers. It never quotes a secret.
type Problem struct {
	File         string // empty for an answer that was typed
	Line, Column int
	Key, Text    string
	// Unavailable means that a file or variable which the answer refers to could
	// not be had, or holds nothing usable. The answer is then left zero.
	Unavailable bool
	// Clash means that the answer is well formed, but does not fit another.
	Clash bool
	// NewBuild means that the answer has been read, and stops only a build that is
	// still to be made. Rules that came after the first release are of this kind,
	// so that they lock nobody out of a cluster.
	NewBuild bool
}

func (p Problem) Error() string {
	place := p.File
	if place != "" && p.Line > 0 {
		place = fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
	}
	parts := slices.DeleteFunc([]string{place, p.Key, p.Text}, func(part string) bool { return part == "" })
	return strings.Join(parts, ": ")
}

// Problems are all the mistakes of one pass.
type Problems []Problem

// Error lists the problems, one a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Err returns the problems as an error, or nil if there are none.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// For returns the problems of a key and of whatever is nested under it.
func (ps Problems) For(key string) Problems {
	var found Problems
	for _, p := range ps {
		if within(p.Key, key) {
			found = append(found, p)
		}
	}
	return found
}

// Sorted sorts the problems by their position in the file, and returns them.
func (ps Problems) Sorted() Problems {
	slices.SortStableFunc(ps, func(a, b Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return ps
}

// secretLike matches what people paste into the wrong field: a pull secret, a
// private key, a URL with a password, a UUID or an API key.
var secretLike = regexp.MustCompile(`auths|PRIVATE KEY|(?i:secret|key|password) ?[:=]|:.*@|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-|[A-Za-z0-9+=]{32}`)

// Quote shows a value that was refused, unless it may be a secret.
func Quote(text string) string {
	const longest = 80
	if secretLike.MatchString(text) {
		return "the value"
	}
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "..."
	}
	return strconv.Quote(text)
}

// nearest returns the candidate that word is probably a misspelling of, or "".
func nearest(word string, candidates []string) string {
	fold := strings.NewReplacer("_", "", "-", "")
	word = fold.Replace(strings.ToLower(word))
	best, least := "", min(len(word)/3, 3)+1
	for _, candidate := range candidates {
		folded := fold.Replace(strings.ToLower(candidate))
		if len(word) > 2*len(folded) {
			continue
		}
		if d := distance(word, folded); d < least {
			best, least = candidate, d
		}
	}
	return best
}

// NearMatches returns up to three candidates that word is a misspelling or a part of, the likeliest first.
func NearMatches(word string, candidates []string) []string {
	const shown, shortestPart = 3, 3
	part := strings.TrimSuffix(strings.TrimPrefix(word, "openshift-"), "-operator")
	near := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(candidates))), func(candidate string) bool {
		return nearest(word, []string{candidate}) == "" && (len(part) < shortestPart || !strings.Contains(candidate, part))
	})
	slices.SortStableFunc(near, func(a, b string) int { return distance(word, a) - distance(word, b) })
	return near[:min(len(near), shown)]
}

// distance counts the edits from a to b; swapping two neighbours is one.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			d[i][j] = min(d[i-1][j], d[i][j-1], d[i-1][j-1]) + 1
			if a[i-1] == b[j-1] {
				d[i][j] = d[i-1][j-1]
			} else if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
