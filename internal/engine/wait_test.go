package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestStallLimitsOnlyTheTimeWithoutProgress(t *testing.T) {
	for name, c := range map[string]struct {
		reason func(minute int) error
		stalls bool
	}{
		"a count rises":      {func(m int) error { return fmt.Errorf("%d of 9 pods are ready", m/20) }, false},
		"a list shrinks":     {func(m int) error { return fmt.Errorf("waiting for a, b, c, +%d", 9-m/20) }, false},
		"nothing changes":    {func(int) error { return errors.New("0 of 9 pods are ready") }, true},
		"it goes to and fro": {func(m int) error { return fmt.Errorf("%d of 9 pods are ready", m%2) }, true},
		"only a time changes": {func(m int) error {
			return fmt.Errorf("current time 2026-01-01T00:%02d:00Z is too late", m)
		}, true},
		"the server fails in new ways": {func(m int) error { return Transient(fmt.Errorf("error %d", m)) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				err := Wait(t.Context(), nil, Poll{Every: time.Minute, Stall: 30 * time.Minute}, func(context.Context) error {
					if waited := time.Since(start); waited < 3*time.Hour {
						return c.reason(int(waited.Minutes()))
					}
					return nil
				})
				if (err != nil) != c.stalls || c.stalls && (time.Since(start) > 35*time.Minute || !strings.Contains(err.Error(), "no progress for 30m")) {
					t.Errorf("after %s: %v", time.Since(start), err)
				}
			})
		})
	}
}

func TestAStepIsRetriedDuringAnOutage(t *testing.T) {
	refused := errors.New("connection refused")
	for name, c := range map[string]struct {
		err     error
		length  time.Duration
		writes  int
		failure string
	}{
		"a restart":         {Outage(refused, time.Hour), 5 * time.Minute, 1, ""},
		"gone for good":     {Outage(refused, time.Hour), 2 * time.Hour, 1, "no answer for 1h0m0s: connection refused"},
		"any other failure": {Transient(refused), 5 * time.Minute, 1, "connection refused"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				// The write takes effect, and its reply is lost as the server goes.
				var back time.Time
				writes := 0
				step := Step{
					ID: "registry",
					Observe: func(context.Context) (Finding, error) {
						switch {
						case time.Now().Before(back):
							return Finding{}, c.err
						case writes == 0:
							return Todo("write"), nil
						}
						return Done("written"), nil
					},
					Apply: func(context.Context, *Reporter) error {
						writes, back = writes+1, time.Now().Add(c.length)
						return c.err
					},
				}
				err := Run(t.Context(), []Step{step}, NewStream(strings.Clone), Options{Pause: 250 * time.Millisecond})
				if writes != c.writes || (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
					t.Errorf("%d writes, and %v", writes, err)
				}
			})
		})
	}
}
