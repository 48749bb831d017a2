package pins

import (
	"fmt"
	"regexp"
)

// volatile lists what differs between two runs. A pattern's group is the part that is replaced.
var volatile = []struct {
	kind    string
	pattern *regexp.Regexp
}{
	{"generation", regexp.MustCompile(`serial=snowiz-[0-9a-f]{8}[a-z]([1-9]\d*)`)},
	// Disk serials and file names carry the first eight digits of the install's UUID.
	{"install", regexp.MustCompile(`([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)},
	{"install", regexp.MustCompile(`serial=snowiz-([0-9a-f]{8})`)},
	{"install", regexp.MustCompile(`-([0-9a-f]{8})\.(?:iso|qcow2)`)},
	{"uuid", regexp.MustCompile(`((?:-[0-9a-f]{4}){3}-[0-9a-f]{12})`)},
	{"digest", regexp.MustCompile(`^digest=([0-9a-f]+)`)},
	{"checksum", regexp.MustCompile(`^checksum=([0-9a-f]+)`)},
	{"key", regexp.MustCompile(`ssh-ed25519%20(AAAA.+?)%20`)},
	{"wwn", regexp.MustCompile(`wwn=0x5([0-9a-f]{15})`)},
	{"build", regexp.MustCompile(`(\d{8}-\d{6}-[0-9a-f]{6})`)},
	{"mac", regexp.MustCompile(`(?i)52:54:00:((?:[0-9a-f]{2}:){2}[0-9a-f]{2})`)},
}

// normalizer replaces each volatile value by its kind and a number. Equal values
// get the same number, so that a golden file shows where a value is used again.
type normalizer struct {
	numbers map[string]map[string]int // by kind, then by value
}

func (n *normalizer) apply(text string) string {
	for _, v := range volatile {
		text = v.pattern.ReplaceAllStringFunc(text, func(match string) string {
			at := v.pattern.FindStringSubmatchIndex(match)
			return match[:at[2]] + n.placeholder(v.kind, match[at[2]:at[3]]) + match[at[3]:]
		})
	}
	return text
}

func (n *normalizer) placeholder(kind, value string) string {
	if n.numbers == nil {
		n.numbers = map[string]map[string]int{}
	}
	if n.numbers[kind] == nil {
		n.numbers[kind] = map[string]int{}
	}
	seen := n.numbers[kind]
	if seen[value] == 0 {
		seen[value] = len(seen) + 1
	}
	return fmt.Sprintf("<%s %d>", kind, seen[value])
}
