package screen

import (
	"regexp"

	"github.com/charmbracelet/x/ansi"
)

// Paragraph is Hang for text that is printed into the scrollback, where people copy
// from it. It never breaks a `command`, an indented line, or a word such as a path
// or URL: pasted, the first half of a command would run by itself. The terminal
// wraps what is too long, and copies it as one line.
func Paragraph(prefix, text string, width int) []string { return hang(prefix, text, width, true) }

// PrintedNote is Note with the wrapping of Paragraph.
func PrintedNote(mark, text, hint string, width int) []string {
	return note(mark, text, hint, width, true)
}

// wholeWord matches a word, in which spaces between backquotes count as letters.
// Hints give Proxmox's qm and pvesm commands without backquotes, up to a semicolon or the end.
var wholeWord = regexp.MustCompile("(?:qm|pvesm) [^;]+;?|(?:`[^`]*`|\\S)+")

// wrapWholeWords breaks one line between words only. Width 0 is no limit.
func wrapWholeWords(line string, width int) []string {
	var rows []string
	start, end := 0, 0
	for _, word := range wholeWord.FindAllStringIndex(line, -1) {
		if width > 0 && end > start && ansi.StringWidth(line[start:word[1]]) > width {
			rows, start = append(rows, line[start:end]), word[0]
		}
		end = word[1]
	}
	return append(rows, line[start:])
}
