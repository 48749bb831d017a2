// Package yamldoc owns reading YAML that people wrote: UTF-8, or UTF-16 with a
// byte order mark, of bounded size, and errors that quote nothing from the file.
package yamldoc

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads one byte past the limit at most, so that the caller can tell a
// file that is too large. Its error leaves the path for the caller to name.
func ReadFile(path string, limit int64) (data []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, limit+1))
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, e.Err
	}
	return data, err
}

// Text returns a file's content with no byte order mark and with Unix line ends.
// It is taken for UTF-8 unless a mark says UTF-16. Bytes that are not UTF-8 stay
// as they are, for the reader to judge: they do no harm in a comment.
func Text(data []byte) string {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // these decoders replace what they cannot read
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
}

var (
	fenced    = regexp.MustCompile("^(\\s*)```\\w*[ \t]*(\n(?s:.*)\n)```\\s*$")
	lineStart = regexp.MustCompile(`(?m)^[- \x{a0}]*(?:[\w.-]+:[ \x{a0}]+)?`)
)

// removePasteArtifacts undoes what copying from a web page adds: a Markdown fence, and
// no-break spaces where YAML needs plain ones. Lines keep their numbers.
func removePasteArtifacts(text string) string {
	text = fenced.ReplaceAllString(text, "$1$2")
	if !strings.Contains(text, "\u00a0") {
		return text
	}
	return lineStart.ReplaceAllStringFunc(text, func(start string) string { return strings.ReplaceAll(start, "\u00a0", " ") })
}

var name = regexp.MustCompile(`^[A-Za-z_$][\w.-]{0,34}$`)

// IsName reports whether a key is safe to show. Any other may be a secret in the wrong place.
func IsName(key string) bool { return name.MatchString(key) }

var expression = regexp.MustCompile(`\{\{-?\s*([A-Za-z_][\w.]*)?(.*?)\}\}|\{%.*?%\}`)

// Template finds a Jinja expression in text, and returns it with only its first
// name: the rest may be a default that is secret.
func Template(text string) (shown string, found bool) {
	match := expression.FindStringSubmatch(text)
	switch {
	case match == nil:
		return "", false
	case match[1] == "":
		return "{{ ... }}", true
	case strings.Trim(match[2], " -") != "":
		return "{{ " + match[1] + " ... }}", true
	}
	return "{{ " + match[1] + " }}", true
}
