package wizard

import (
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
)

var (
	dottedKey = regexp.MustCompile(`\b[a-z]+(\.[a-zA-Z]+)+\b`)
	// yesFlag matches the advice to confirm with a flag, which the review does with a key.
	yesFlag = regexp.MustCompile(`(; )?(or )?(confirm|agree) with --yes(; )?`)
)

// quotedLabel names a field as the forms do. A label that several pages have gets its page's title.
func quotedLabel(f answers.Field) string {
	shared := slices.ContainsFunc(answers.Fields(), func(other answers.Field) bool { return other.Label == f.Label && other.Key != f.Key })
	for _, page := range answers.NewDraft().Pages() {
		if shared && slices.Contains(keysOf(page.Fields), f.Key) {
			return `"` + page.Title + " › " + f.Label + `"`
		}
	}
	return `"` + f.Label + `"`
}

// withLabels puts the forms' labels in place of the keys of the answers file. A key that no form asks for stays.
func withLabels(text string) string {
	return dottedKey.ReplaceAllStringFunc(text, func(key string) string {
		if f, known := answers.Lookup(key); known && f.Label != "" && f.Kind != answers.KindFileOnly {
			return quotedLabel(f)
		}
		return key
	})
}

// inFormWords returns findings in the words of the forms, and not those of a file or a command line.
func inFormWords(findings ...engine.Outcome) []engine.Outcome {
	for i, o := range findings {
		hint := strings.TrimSuffix(strings.TrimPrefix(yesFlag.ReplaceAllString(o.Hint, "; "), "; "), "; ")
		findings[i].Text, findings[i].Hint = withLabels(o.Text), withLabels(hint)
	}
	return findings
}
