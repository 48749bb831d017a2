package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/steps/stepid"
)

// A log that has reached maxLog becomes the one older log that is kept.
const (
	maxLog    = 16 << 20
	olderPart = ".1"
)

// eventLog appends events to a file. It drops its errors: a log that cannot be
// written must not stop an install.
type eventLog struct {
	path string
	file *os.File
	size int64
}

func openLog(path string) *eventLog {
	l := &eventLog{path: path}
	l.open()
	return l
}

func (l *eventLog) open() {
	l.file, _ = os.OpenFile(l.path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	l.size = 0
	if info, err := l.file.Stat(); err == nil {
		l.size = info.Size()
	}
}

func (l *eventLog) close() { _ = l.file.Close() }

func (l *eventLog) append(e engine.Event) {
	if e.Unit == engine.UnitBytes && e.Done != e.Total {
		return
	}
	if l.size >= maxLog {
		l.close()
		_ = os.Rename(l.path, l.path+olderPart)
		l.open()
	}
	line, _ := json.Marshal(e)
	n, _ := l.file.Write(append(line, '\n'))
	l.size += int64(n)
}

// readLog hands over each saved event, oldest first.
func readLog(path string, visit func(engine.Event)) error {
	if err := readLogPart(path+olderPart, visit); err != nil {
		return err
	}
	return readLogPart(path, visit)
}

func readLogPart(path string, visit func(engine.Event)) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLog)
	for lines.Scan() {
		visitLine(lines.Bytes(), visit)
	}
	return lines.Err()
}

// visitLine passes over a line that a kill cut short.
func visitLine(line []byte, visit func(engine.Event)) {
	var e engine.Event
	if json.Unmarshal(line, &e) == nil {
		visit(e)
	}
}

// followLog is readLog, and then hands over each new event until ctx ends.
func followLog(ctx context.Context, path string, every time.Duration, visit func(engine.Event)) error {
	if err := readLogPart(path+olderPart, visit); err != nil {
		return err
	}
	var file *os.File
	defer func() { _ = file.Close() }()
	for unfinished := []byte(nil); ; {
		if file == nil {
			file, _ = os.Open(path) // a cluster has no log before its first run
		}
		if file != nil {
			// The file is compared first, so that all that was written to it before it was set aside is read.
			opened, _ := file.Stat()
			now, err := os.Stat(path)
			replaced := err == nil && !os.SameFile(opened, now)
			added, err := io.ReadAll(file)
			if err != nil {
				return err
			}
			lines := bytes.Split(append(unfinished, added...), []byte("\n"))
			unfinished = bytes.Clone(lines[len(lines)-1])
			for _, line := range lines[:len(lines)-1] {
				visitLine(line, visit)
			}
			if replaced {
				_ = file.Close()
				file, unfinished = nil, nil
			}
		}
		if !pause(ctx, every) {
			return nil
		}
	}
}

// pause waits, and reports whether ctx has lasted that long.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// lastFailure returns the failure that ended the latest run, unless a later run has started a step.
func lastFailure(path string) (failure engine.Event, found bool) {
	_ = readLog(path, func(e engine.Event) { // without a log there is none to tell of
		switch {
		case e.Kind == engine.KindFail && !found:
			failure, found = e, true
		case e.Kind == engine.KindStart && (e.Step == failure.Step || e.Step == stepid.Preflight):
			found = false
		}
	})
	return failure, found
}
