package panes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"snowiz/internal/engine"
	"snowiz/internal/ui/screen/screentest"
)

// scene is a run whose clock the test moves.
type scene struct {
	*model
	clock time.Time
}

func newScene(t testing.TB, titles ...string) *scene {
	if titles == nil {
		titles = []string{"Checks", "Tools", "VM", "Local DNS", "Public DNS", "Image", "Upload", "Install", "Tidy"}
	}
	var steps []engine.Step
	for _, title := range titles {
		steps = append(steps, engine.Step{ID: title, Title: title})
	}
	ctx, stop := context.WithCancel(t.Context())
	run := Run{Title: "sno.lab.example · OpenShift 4.20", Leave: func() string { return "the VM keeps installing" }, Board: NewBoard(steps), Stop: stop}
	s := &scene{clock: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	s.model = newModel(ctx, run, true, s.clock)
	s.Update(tea.WindowSizeMsg{Width: 80, Height: 24})
	return s
}

func (s *scene) after(d time.Duration, e engine.Event) {
	s.clock = s.clock.Add(d)
	e.Time = s.clock
	s.Board.Add(e)
}

func (s *scene) say(step string, kind engine.Kind, text string) {
	s.after(time.Second, engine.Event{Step: step, Kind: kind, Text: text})
}

func (s *scene) screen() string {
	s.Update(tickMsg(s.clock))
	return s.View().Content
}

func (s *scene) keys(codes ...rune) {
	for _, code := range codes {
		key := tea.KeyPressMsg{Code: code}
		if code >= ' ' && code < 127 {
			key.Text = string(code)
		}
		s.Update(key)
	}
}

func downloading(t testing.TB) *scene {
	s := newScene(t)
	s.after(time.Second, engine.Event{Step: "Public DNS", Kind: engine.KindSkip, Text: "not selected", LeftOut: true})
	s.say("Checks", engine.KindStart, "run the checks")
	s.say("Checks", engine.KindDone, "21 checks passed")
	s.say("VM", engine.KindSkip, "VM 104 on pve1")
	s.say("Local DNS", engine.KindStart, "add 5 records to Unbound")
	s.after(0, engine.Event{Step: "Local DNS", Kind: engine.KindWarn, Text: "a forward answers only while the node is up", Hint: "use apps: wildcard"})
	s.say("Tools", engine.KindStart, "download the tools")
	for _, done := range []int64{100 << 20, 140 << 20} {
		s.after(2*time.Second, engine.Event{Step: "Tools", Kind: engine.KindProgress, Text: "openshift-install", Done: done, Total: 440 << 20, Unit: engine.UnitBytes})
	}
	return s
}

func installing(t testing.TB) *scene {
	s := downloading(t)
	for _, step := range []string{"Tools", "Local DNS", "Image", "Upload"} {
		s.say(step, engine.KindDone, "as wanted")
	}
	s.say("Install", engine.KindStart, "wait for the cluster")
	s.say("Install", engine.KindLog, "Working towards 4.20.33: 562 of 860 done (65% complete), waiting on kube-apiserver")
	s.after(37*time.Minute, engine.Event{Step: "Install", Kind: engine.KindProgress, Text: "the disk is slow, which holds up authentication",
		Hint: "move the VM to faster storage", Done: 24, Total: 33, Unit: "operators", Stage: 4, Stages: []string{"Boot", "Validate", "Write disk", "Reboot", "Operators"}})
	return s
}

func TestGoldenScreens(t *testing.T) {
	screentest.Golden(t, "downloading", downloading(t).screen())
	s := installing(t)
	screentest.Golden(t, "installing", s.screen())
	if got, want := s.View().WindowTitle, "6/8 Install 72% · snowiz sno.lab.example · OpenShift 4.20"; got != want {
		t.Errorf("window title %q, want %q", got, want)
	}
	s.Update(tea.WindowSizeMsg{Width: 120, Height: 30})
	screentest.Golden(t, "installing-wide", s.screen())
	s.after(0, engine.Event{Step: "Install", Kind: engine.KindFail, Text: "someone stopped VM 104", Hint: "run snowiz again to start it"})
	s.after(time.Second, engine.Event{Step: "Tidy", Kind: engine.KindSkip, Text: "needs Install", LeftOut: true})
	screentest.Golden(t, "results", strings.Join(slices.Concat(s.Board.Results(80)), "\n"))
}

func TestEverySizeFits(t *testing.T) {
	s := installing(t)
	s.say("Install", engine.KindLog, strings.Repeat("長い行", 5000))
	s.say("Install", engine.KindProgress, strings.Repeat("a long reason ", 50))
	s.say("Tidy", engine.KindFail, "one\ntwo")
	for width := 1; width <= 200; width += 11 {
		for height := 1; height <= 50; height += 8 {
			s.Update(tea.WindowSizeMsg{Width: width, Height: height})
			s.keys(tea.KeyUp, tea.KeyTab)
			screentest.Fits(t, s.screen(), width, height)
		}
	}
}

func TestManyStepsFollowTheWork(t *testing.T) {
	var titles []string
	for i := range 30 {
		titles = append(titles, fmt.Sprintf("Step %02d", i))
	}
	s := newScene(t, titles...)
	for _, title := range titles[:27] {
		s.say(title, engine.KindSkip, "")
	}
	s.say("Step 27", engine.KindStart, "")
	screentest.Shows(t, s.screen(), "↑ 11 more", "│ · Step 29")
	s.keys(tea.KeyTab, tea.KeyHome)
	screentest.Shows(t, s.screen(), "│ ✓ Step 00", "↓ 11 more")
}

func (s *scene) flood(from, to int) {
	for i := from; i < to; i++ {
		s.Board.Add(engine.Event{Kind: engine.KindLog, Text: fmt.Sprintf("line %d.", i)})
	}
}

func TestFloodIsBoundedAndLeavesTheReaderInPlace(t *testing.T) {
	s := newScene(t)
	s.flood(0, 100)
	s.screen()
	s.keys(tea.KeyHome)
	s.flood(100, 50_000)
	screentest.Shows(t, s.screen(), "line 0.", "lines below")
	s.keys(tea.KeyEnd)
	screentest.Shows(t, s.screen(), "line 49999.")
	if len(s.log) != keptLines {
		t.Errorf("the board keeps %d lines", len(s.log))
	}
}

func TestWarningsOutlastAFloodAndAreToldOnce(t *testing.T) {
	s := newScene(t, "Local DNS", "Tidy")
	for _, step := range []string{"Local DNS", "Tidy"} {
		s.Board.Add(engine.Event{Step: step, Kind: engine.KindWarn, Text: "records are missing", Hint: "add these:\napi.sno A 192.0.2.50"})
	}
	s.flood(0, 2*keptLines)
	screentest.Shows(t, s.screen(), "w shows the warnings")
	s.keys('w')
	screentest.Shows(t, s.screen(), "records are missing", "api.sno A 192.0.2.50")
	screentest.Hides(t, s.screen(), "line 3999.")
	s.keys('w')
	screentest.Shows(t, s.screen(), "line 3999.")
	if results := strings.Join(slices.Concat(s.Board.Results(80)), "\n"); strings.Count(results, "api.sno") != 1 {
		t.Errorf("the results are:\n%s", results)
	}
}

func TestSearch(t *testing.T) {
	s := newScene(t)
	s.say("Install", engine.KindLog, "etcd Quorum (1) lost")
	s.flood(0, 100)
	s.keys([]rune("/quorum (")...)
	screentest.Shows(t, s.screen(), "etcd Quorum (1) lost", "1 line found")
	screentest.Hides(t, s.screen(), "line 99.", "stopping")
	s.keys(tea.KeyEnter, tea.KeyEscape)
	screentest.Shows(t, s.screen(), "line 99.")
}

func TestSearchTextCanBeEditedAndPasted(t *testing.T) {
	s := newScene(t)
	s.flood(0, 100)
	s.Update(tea.PasteMsg{Content: "no search is open"})
	s.keys([]rune("/line 2.")...)
	s.keys(tea.KeyLeft, tea.KeyLeft)
	if _, cmd := s.Update(tea.PasteMsg{Content: "\x1b[31m4"}); cmd != nil {
		t.Error("the search started a command, which would redraw an idle screen")
	}
	screentest.Shows(t, s.screen(), " /line 42. ", "1 line found", "enter keep · esc clear")
	s.keys(tea.KeyEnd)
	s.Update(tea.PasteMsg{Content: strings.Repeat("長い", 50) + "end"})
	screentest.Shows(t, s.screen(), "いend", "enter keep · esc clear")
	for _, width := range []int{1, 40, 200} {
		s.Update(tea.WindowSizeMsg{Width: width, Height: 24})
		s.keys(tea.KeyHome, tea.KeyEnd)
		screentest.Fits(t, s.screen(), width, 24)
	}
}

func TestQuitStopsTheWorkAndWaits(t *testing.T) {
	s := installing(t)
	if _, cmd := s.Update(tea.KeyPressMsg{Code: 'q', Text: "q"}); cmd != nil || s.work.Err() == nil {
		t.Error("q must cancel the work, and leave the panes up")
	}
	screentest.Shows(t, s.screen(), "stopping")
}

func BenchmarkFrame(b *testing.B) {
	s := installing(b)
	s.flood(0, 5000)
	for b.Loop() {
		s.screen()
	}
}

func TestEachNodeHasARowThatLeavesTheStepsProgressAlone(t *testing.T) {
	s := newScene(t)
	s.say("Install", engine.KindStart, "wait")
	s.after(time.Second, engine.Event{Step: "Install", Kind: engine.KindProgress, Text: "Waiting for etcd"})
	for _, row := range [][2]string{{"sno", "Booting"}, {"cp2", "Booting"}, {"sno", "Writing image to disk"}} {
		s.after(time.Second, engine.Event{Step: "Install", Node: row[0], Kind: engine.KindProgress, Text: row[1]})
	}
	screentest.Shows(t, s.screen(), "sno  Writing image to disk", "cp2  Booting", "Waiting for etcd")
	screentest.Hides(t, s.screen(), "sno  Booting")
}

func TestTheFooterSaysWhatQuittingLeavesNow(t *testing.T) {
	s, leave := newScene(t), ""
	s.Leave = func() string { return leave }
	screentest.Hides(t, s.screen(), "quit (")
	leave = "the install goes on"
	screentest.Shows(t, s.screen(), "q quit (the install goes on)")
}
