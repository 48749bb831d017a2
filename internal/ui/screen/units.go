package screen

import (
	"fmt"
	"time"

	"snowiz/internal/engine"
)

// Duration formats a length of time in two units at most.
func Duration(d time.Duration) string {
	s := int(d / time.Second)
	switch {
	case s >= 3600:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	case s >= 60:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	}
	return fmt.Sprintf("%ds", max(s, 0))
}

// Count formats a number of things whose plural takes an s.
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// rateWindow is about how far back a Meter looks.
const rateWindow = 5 * time.Second

type sample struct {
	at   time.Time
	done int64
}

// Meter follows one transfer. Its rate is that of the last seconds, so bytes
// kept from an earlier download do not count, and a stall shows.
type Meter struct {
	Done, Total int64
	old, recent sample
}

// Add notes how far the transfer had come at that time.
func (m *Meter) Add(at time.Time, done, total int64) {
	switch now := (sample{at, done}); {
	case m.old.at.IsZero() || done < m.Done:
		m.old, m.recent = now, now
	case at.Sub(m.recent.at) >= rateWindow:
		m.old, m.recent = m.recent, now
	}
	m.Done, m.Total = done, total
}

// Finished reports whether all bytes have moved.
func (m *Meter) Finished() bool { return m.Total > 0 && m.Done >= m.Total }

// Describe formats the amount, the rate and the time left.
func (m *Meter) Describe(now time.Time) string {
	text := engine.Size(m.Done)
	if m.Finished() {
		return text
	}
	if m.Total > 0 {
		text += " of " + engine.Size(m.Total)
	}
	span := now.Sub(m.old.at).Seconds()
	if span <= 0 || m.Done == m.old.done {
		return text
	}
	rate := float64(m.Done-m.old.done) / span
	text += ", " + engine.Size(int64(rate)) + "/s"
	if m.Total > 0 {
		text += ", " + Duration(time.Duration(float64(m.Total-m.Done)/rate+1)*time.Second) + " left"
	}
	return text
}
