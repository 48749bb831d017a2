package home

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"charm.land/bubbles/v2/viewport"
	tea "charm.land/bubbletea/v2"

	"snowiz/internal/engine"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/screen"
	st "snowiz/internal/ui/screen/screentest"
)

func healthy(nodes int) Report {
	r := Report{
		Title: "lab.home.example · OpenShift 4.20.33", Health: "healthy", Verdict: engine.VerdictPass,
		Attention: []string{"4.20.35 is available.", "These changes wait for a restart, by `snowiz stop lab` and `snowiz start lab`: lab: memory from 32 GiB to 48 GiB."},
		Facts:     [][]string{{"Console", "https://console-openshift-console.apps.lab.home.example"}, {"Snapshots", "2, the last 3 days ago"}},
		Nodes:     [][]string{{"lab", "control plane", "Ready", "pve1 102"}},
	}
	for i := 1; i < nodes; i++ {
		r.Nodes = append(r.Nodes, []string{fmt.Sprint("worker", i), "worker", "Ready", fmt.Sprint("pve2 ", 102+i)})
	}
	for _, label := range []string{"Logins", "Change", "Snapshots", "Upgrade", "Stop", "More"} {
		r.Actions = append(r.Actions, prompt.Option{Label: label, Detail: "about " + label, Value: label})
	}
	return r
}

// open shows a home whose reports the test sends, and returns the way to wait for its choice.
func open(t *testing.T, width, height int, canGoBack bool) (*st.Emulator, chan<- Report, func() (string, error)) {
	emulator, tty, _ := st.Open(t, width, height)
	reports, chosen := make(chan Report), ""
	s := Screen{First: Report{Title: "lab.home.example", Actions: healthy(1).Actions}, CanGoBack: canGoBack, Watch: func(ctx context.Context, show func(Report)) {
		for {
			select {
			case r := <-reports:
				show(r)
			case <-ctx.Done():
				return
			}
		}
	}}
	wait := st.Go(t, func(ctx context.Context) (err error) {
		chosen, err = Show(ctx, screen.Terminal{In: tty, Out: tty, Env: []string{"TERM=xterm-256color"}}, s)
		return err
	})
	emulator.Await("Asking the cluster", "❯ Logins") // before any report has come
	return emulator, reports, func() (string, error) {
		err := wait()
		return chosen, err
	}
}

func TestScreens(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {140, 45}} {
		emulator, reports, _ := open(t, size[0], size[1], false)
		reports <- healthy(2)
		emulator.Await("● healthy", "q quit")
		emulator.Golden(fmt.Sprintf("home-%dx%d", size[0], size[1]))
	}
}

func TestEverySizeFitsAndKeepsTheActions(t *testing.T) {
	for _, nodes := range []int{1, 4, 40} {
		for _, size := range [][2]int{{30, 6}, {40, 14}, {60, 16}, {80, 24}, {100, 14}, {140, 45}} {
			m := &model{Report: healthy(nodes), width: size[0], height: size[1], nodes: viewport.New(), attention: viewport.New()}
			st.Fits(t, m.draw(), size[0], size[1])
			st.Shows(t, m.draw(), "❯ Logins", "about Logins", "choose")
		}
	}
}

func TestManyNodesScroll(t *testing.T) {
	emulator, reports, wait := open(t, 80, 24, false)
	reports <- healthy(30)
	st.Hides(t, emulator.Await("worker1 ", "more"), "worker29")
	emulator.Type(strings.Repeat(st.Down, 40))
	emulator.Await("worker29")
	emulator.Type("q") // Bubble Tea's reader outlives a program that ends with keys unread
	if _, err := wait(); err != nil {
		t.Error(err)
	}
}

func TestAKeyAfterTheChoiceDoesNotChangeIt(t *testing.T) {
	m := &model{Report: healthy(1)}
	for _, code := range []rune{tea.KeyEnter, tea.KeyRight, tea.KeyEnter} {
		m.Update(tea.KeyPressMsg{Code: code})
	}
	if m.choice != "Logins" {
		t.Errorf("the choice is %q", m.choice)
	}
}

func TestKeys(t *testing.T) {
	const left, right = "\x1b[D", "\x1b[C"
	for _, c := range []struct {
		keys, want string
		err        error
	}{
		{st.Enter, "Logins", nil},
		{right + right + st.Enter, "Snapshots", nil},
		{left + st.Enter, "More", nil},
		{"94", "Upgrade", nil},
		{"?5" + st.Enter, "Logins", nil}, // the first key after the help only closes it
		{"q", Quit, nil},
		{st.Escape, Quit, prompt.ErrBack},
		{st.CtrlC, Quit, context.Canceled},
	} {
		emulator, _, wait := open(t, 80, 24, true)
		emulator.Type(c.keys)
		if got, err := wait(); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%q gave %q and %v", c.keys, got, err)
		}
	}
}
