package proof

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
)

// collector is a test whose failures are kept and not reported, so that a
// failing sequence can be shortened first.
type collector struct {
	testing.TB
	faults   []string
	cleanups []func()
}

// collect runs a test, and returns its failures.
func collect(t testing.TB, test func(testing.TB)) []string {
	c := &collector{TB: t}
	var wg sync.WaitGroup
	wg.Go(func() { test(c) })
	wg.Wait()
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
	return c.faults
}

func (c *collector) Failed() bool                      { return c.faults != nil }
func (c *collector) Cleanup(cleanup func())            { c.cleanups = append(c.cleanups, cleanup) }
func (c *collector) Error(args ...any)                 { c.faults = append(c.faults, fmt.Sprint(args...)) }
func (c *collector) Errorf(format string, args ...any) { c.Error(fmt.Sprintf(format, args...)) }
func (c *collector) Fatal(args ...any)                 { c.Error(args...); runtime.Goexit() }
func (c *collector) Fatalf(format string, args ...any) { c.Fatal(fmt.Sprintf(format, args...)) }

func (c *collector) TempDir() string {
	dir, err := os.MkdirTemp("", "snowiz-proof-")
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
