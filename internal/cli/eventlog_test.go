package cli

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"snowiz/internal/engine"
)

func TestFollowingLosesNoEventWhenTheLogIsSetAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.jsonl")
	log := openLog(path)
	defer log.close()
	log.append(engine.Event{Text: "1"})
	ctx, stop := context.WithCancel(t.Context())
	var seen string
	err := followLog(ctx, path, time.Millisecond, func(e engine.Event) {
		switch seen += e.Text; e.Text {
		case "1":
			log.append(engine.Event{Text: "2"})
			log.size = maxLog
			log.append(engine.Event{Text: "3"})
		case "3":
			stop()
		}
	})
	if stop(); err != nil || seen != "123" {
		t.Errorf("saw %q, and %v", seen, err)
	}
}

func TestTheLastFailureIsThatOfTheLatestRun(t *testing.T) {
	for events, want := range map[string]string{
		"upload:start upload:fail vm:start vm:fail": "upload",
		"upload:fail preflight:start":               "",
		"upload:fail upload:start upload:done":      "",
		"upload:fail preflight:start boot:fail":     "boot",
	} {
		path := filepath.Join(t.TempDir(), "events.jsonl")
		log := openLog(path)
		for event := range strings.FieldsSeq(events) {
			step, kind, _ := strings.Cut(event, ":")
			log.append(engine.Event{Step: step, Kind: engine.Kind(kind)})
		}
		log.close()
		if got, found := lastFailure(path); found != (want != "") || found && got.Step != want {
			t.Errorf("%s: %v, %t", events, got, found)
		}
	}
}
