package ui

import (
	"context"
	"strings"
	"testing"

	"snowiz/internal/engine"
)

func TestNoPrintedCommandPathOrURLIsBrokenByANewline(t *testing.T) {
	path := strings.Repeat("/folder", 12)
	command, url := "`snowiz restore "+path+" sno.lab.example --state-dir=other`", "https://pve.lab.example"+path+"?vmid=102"
	file := path + "/kubeconfig"
	text := "see " + url + " and " + file + ", then run " + command + " again"
	watch := func(kind engine.Kind) func(Console) {
		return func(c Console) {
			_ = c.Watch(t.Context(), oneStep, func(_ context.Context, sink func(engine.Event)) error {
				sink(engine.Event{Step: "dns", Kind: kind, Text: text})
				return nil
			})
		}
	}
	for name, output := range map[string]func(Console){
		"error":       func(c Console) { c.Error(engine.Failed("%s", text)) },
		"hint":        func(c Console) { c.Error(engine.Failed("no").WithHint("%s", text)) },
		"summary":     func(c Console) { c.Summary(Summary{Notes: []string{text}}) },
		"plan":        func(c Console) { _ = c.Plan([]engine.Outcome{{Text: text}}, nil) },
		"plan's hint": func(c Console) { _ = c.Plan([]engine.Outcome{{Hint: text}}, nil) },
		"result":      watch(engine.KindDone),
		"warning":     watch(engine.KindWarn),
		"failed step": watch(engine.KindFail),
		"confirmation": func(c Console) {
			c.In = strings.NewReader("n\n")
			_, _ = c.Confirm(t.Context(), "Go on?", []string{text})
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, terminal := onTerminal(t, map[string]string{"TERM": "xterm"})
			output(c)
			c.Print("the end")
			terminal.Await("the end")
			for _, whole := range []string{command, url, file} {
				if !strings.Contains(terminal.Written(), whole) {
					t.Errorf("%s is broken in:\n%q", whole, terminal.Written())
				}
			}
		})
	}
}
