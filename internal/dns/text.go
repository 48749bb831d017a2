package dns

import (
	"slices"
	"strings"

	miekg "github.com/miekg/dns"
)

// maxTextString is the length of the longest string within a TXT record, in bytes.
const maxTextString = 255

// Text returns the TXT record that holds text. Its Value is written as in a zone
// file: in quotes, with escapes, and split into several strings if it is long.
func Text(name, text string) Record {
	var parts []string
	for part := range slices.Chunk([]byte(text), maxTextString) {
		parts = append(parts, strings.ReplaceAll(string(part), `\`, `\\`))
	}
	if parts == nil {
		parts = []string{""}
	}
	return Record{Name: name, Type: TXT, Value: quote(parts)}
}

// quote writes a TXT record's strings as a zone file does. A backslash in them starts an escape.
func quote(parts []string) string {
	rr := miekg.TXT{Txt: parts}
	return strings.TrimPrefix(rr.String(), rr.Hdr.String())
}

// canonicalText evens out how providers escape and space a TXT value's strings.
// A value without quotes is taken as plain text, and a malformed one stays as it is.
func canonicalText(value string) string {
	if !strings.HasPrefix(value, `"`) {
		return Text("", value).Value
	}
	rr, _ := miekg.NewRR(". IN TXT " + value)
	if txt, ok := rr.(*miekg.TXT); ok {
		return quote(txt.Txt)
	}
	return value
}
