package engine

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// stallClock measures how long a wait has gone without progress. Progress is a
// reason for waiting that has not been given before, such as "2 of 3 pods are
// ready" after "1 of 3". Going back and forth between known reasons is none,
// and neither is another way of failing to reach a server.
type stallClock struct {
	since time.Time
	seen  map[string]bool
}

// note takes the latest reason, and returns the time since the last progress.
func (c *stallClock) note(reason error, now time.Time) time.Duration {
	if key := withoutVolatileWords(reason.Error()); !IsTransient(reason) && !c.seen[key] {
		c.seen[key], c.since = true, now
	}
	return now.Sub(c.since)
}

var plainCount = regexp.MustCompile(`^[+(]?\d+[%),]*$`)

// withoutVolatileWords drops times, ports and generated names, which change
// while nothing moves. Plain counts stay.
func withoutVolatileWords(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Fields(text), func(word string) bool {
		return strings.ContainsAny(word, "0123456789") && !plainCount.MatchString(word)
	}), " ")
}
