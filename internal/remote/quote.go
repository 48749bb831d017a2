package remote

import (
	"regexp"
	"strings"
)

// Quote makes any text a single word of a shell command.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

var plainWord = regexp.MustCompile(`^[\w@%+=:,./~-]+$`)

// QuoteIfNeeded is Quote for a command that a person reads: a plain path or name stays as it is.
func QuoteIfNeeded(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return Quote(text)
}
