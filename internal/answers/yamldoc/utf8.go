package yamldoc

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

func notUTF8(line int) *Error {
	return &Error{line, 1, "a value holds a byte that is not UTF-8; save the file as UTF-8"}
}

// ToValid replaces the bytes that are not UTF-8. It is for text that has them only in comments.
func ToValid(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

// CheckUTF8 returns an *Error for the first line that is not UTF-8. It is for text without comments.
func CheckUTF8(text string) error {
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) {
			return notUTF8(i + 1)
		}
	}
	return nil
}

// CheckValues is CheckUTF8 for YAML of any size, in which comments may hold any byte.
func CheckValues(text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	loader, err := yaml.NewLoader(strings.NewReader(flagBadBytes(text)))
	for err == nil {
		var document yaml.Node
		if err = loader.Load(&document); err == nil {
			if line := flaggedLine(&document); line > 0 {
				return notUTF8(line)
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return syntaxError(err, text)
}

// Only the parser can tell a comment from a # in a value. So each bad byte gives
// way to a flag with its line's number, and the values are searched for flags.
const flagEdge = "\ufffd\uf8ff"

var badByteFlag = regexp.MustCompile(flagEdge + `(\d+)` + flagEdge)

func flagBadBytes(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.ToValidUTF8(line, flagEdge+strconv.Itoa(i+1)+flagEdge)
	}
	return strings.Join(lines, "\n")
}

func flaggedLine(n *yaml.Node) int {
	if match := badByteFlag.FindStringSubmatch(n.Value); match != nil {
		line, _ := strconv.Atoi(match[1]) // the pattern allows only digits
		return line
	}
	for _, child := range n.Content {
		if line := flaggedLine(child); line > 0 {
			return line
		}
	}
	return 0
}
