package proc

import (
	"io"
	"strings"
)

// tailLines is how many lines of a failed program go into its error.
const tailLines = 8

// Transcript is a program's output: shown a line at a time, with the last few kept.
type Transcript struct {
	io.WriteCloser
	last []string
}

// Transcribe returns a Transcript that hands show each line that is not blank.
func Transcribe(show func(string)) *Transcript {
	t := &Transcript{}
	t.WriteCloser = Lines(func(line string) {
		if line = strings.TrimSpace(line); line != "" {
			show(line)
			t.last = append(t.last[max(0, len(t.last)+1-tailLines):], line)
		}
	})
	return t
}

// End closes the transcript and returns its last lines.
func (t *Transcript) End() string {
	_ = t.Close()
	return strings.Join(t.last, "\n")
}
