package e2e

import (
	"fmt"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"

	st "snowiz/internal/ui/screen/screentest"
	"snowiz/test/rig"
)

// TestPicture takes the README's picture of the panes from the running binary.
func TestPicture(t *testing.T) {
	if !st.Updating() {
		t.Skip("UPDATE_GOLDEN=1 redraws docs/panes.svg")
	}
	const width, height = 120, 20
	r := rig.New(t)
	r.Answer("backup.dir", "") // its path would be the test's own
	term := inTerminal(t, r, "--demo-time=40s", r.AnswersPath())
	term.Await(atReview)
	term.resize(width, height)
	term.Type(st.Enter)
	term.Await("✓ Write disk")
	r.Check(os.WriteFile("../../docs/panes.svg", []byte(picture(term.Await("Waiting for authentication, console", "of 33 operators"), width, height)), 0o644))
}

// The size of a cell, and the space around the screen.
const cellWidth, cellHeight, padding = 8, 18, 12

// textStyle is the style that the escape sequences so far have set.
type textStyle struct {
	colour      string
	bold, faint bool
}

func (p *textStyle) apply(codes string) {
	colours := map[string]string{"31": "#f47067", "32": "#57ab5a", "33": "#e3b341", "36": "#39c5cf"}
	for code := range strings.SplitSeq(codes, ";") {
		switch code {
		case "", "0":
			*p = textStyle{}
		case "1":
			p.bold = true
		case "2":
			p.faint = true
		case "22":
			p.bold, p.faint = false, false
		default:
			p.colour = colours[code]
		}
	}
}

func (p textStyle) color() string {
	switch {
	case p.colour != "":
		return p.colour
	case p.faint:
		return "#768390"
	}
	return "#cdd9e5"
}

// picture draws a screen as SVG. Each character has its place and the borders
// are paths, so that it lines up in any font.
func picture(screen string, width, height int) string {
	strokes := map[rune]string{
		'─': "m-4 0h8", '━': "m-4 -1h8m-8 1h8m-8 1h8", '│': "m0 -9v18",
		'╭': "m0 9v-5q0 -4 4 -4", '╮': "m0 9v-5q0 -4 -4 -4", '╰': "m0 -9v5q0 4 4 4", '╯': "m0 -9v5q0 4 -4 4",
	}
	var svg strings.Builder
	w, h := width*cellWidth+2*padding, height*cellHeight+2*padding
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" width="%[1]d" height="%[2]d" font-family="ui-monospace,Menlo,'DejaVu Sans Mono',monospace" font-size="13">
<title>snowiz waiting for a cluster's operators</title>
<rect width="100%%" height="100%%" rx="8" fill="#1c2128"/>
`, w, h)
	runs := regexp.MustCompile(`\x1b\[([\d;]*)m|[^\x1b]+`)
	var p textStyle
	for row, line := range strings.Split(screen, "\n") {
		x, y := padding, padding+row*cellHeight+cellHeight/2
		for _, run := range runs.FindAllStringSubmatch(line, -1) {
			if run[0][0] == '\x1b' {
				p.apply(run[1])
				continue
			}
			var path, places, text string
			for _, r := range run[0] {
				if stroke, ok := strokes[r]; ok {
					path += fmt.Sprintf("M%d.5 %d.5%s", x+cellWidth/2, y, stroke)
				} else if r != ' ' {
					places, text = places+fmt.Sprint(x, " "), text+string(r)
				}
				x += cellWidth
			}
			if path != "" {
				fmt.Fprintf(&svg, `<path d="%s" fill="none" stroke="%s"/>`+"\n", path, p.color())
			}
			if text != "" {
				weight := map[bool]string{true: ` font-weight="bold"`}[p.bold]
				fmt.Fprintf(&svg, `<text x="%s" y="%d" fill="%s"%s>%s</text>`+"\n", strings.TrimSpace(places), y+5, p.color(), weight, html.EscapeString(text))
			}
		}
	}
	return svg.String() + "</svg>\n"
}
