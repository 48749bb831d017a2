package prompt

import (
	"strings"
	"unicode/utf8"

	"snowiz/internal/secret"
)

const (
	maskLength = 24
	unfinished = "this is not the whole of it yet: paste the rest, or press Ctrl+U to start again"
)

// masked returns a secret as dots. A reference to a secret is shown as it is.
func masked(text string) string {
	if safeToShow(text) {
		return text
	}
	return strings.Repeat("•", min(len(text), maskLength))
}

// safeToShow reports whether text is only a reference or a path, with no secret pasted after it.
func safeToShow(text string) bool {
	return (secret.IsReference(text) || strings.HasPrefix(text, "~/")) && !strings.ContainsAny(text, "{\n")
}

// looksSecret spots what must not be echoed in a field that is not masked.
func looksSecret(text string) bool {
	return strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, `"auths"`)
}

// secretText is a secret being entered. It is kept out of huh's input, which
// joins lines, and takes seconds over a pull secret that arrives key by key.
type secretText struct {
	text    string
	touched bool
}

// add appends text. The first text replaces what the field held, which the user cannot see.
func (s *secretText) add(text string) {
	if !s.touched {
		s.clear()
	}
	s.text += text
}

func (s *secretText) clear() { *s = secretText{touched: true} }

func (s *secretText) backspace() {
	if !s.touched && !safeToShow(s.text) {
		s.clear()
	}
	_, size := utf8.DecodeLastRuneInString(s.text)
	s.text, s.touched = s.text[:len(s.text)-size], true
}

// incomplete reports whether JSON or PEM has begun and not ended. Until it has, a
// line break is part of it: without bracketed paste it would otherwise submit,
// and the rest of the secret would appear in the next field.
func (s *secretText) incomplete() bool {
	text := strings.TrimLeft(s.text, " \n'\"")
	switch {
	case !s.touched:
		return false
	case strings.HasPrefix(text, "{"):
		return strings.Count(text, "{") > strings.Count(text, "}")
	}
	return strings.Count(text, "-----BEGIN") > strings.Count(text, "-----END")
}
