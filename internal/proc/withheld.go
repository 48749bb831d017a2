package proc

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
)

// Withheld is a set of variables that hold secrets, which no child may inherit.
// The zero value is ready to use.
type Withheld struct {
	mu    sync.Mutex
	names []string
}

// Add withholds these variables from now on. The standard proxy variables are
// left alone: a child needs them to reach the internet.
func (w *Withheld) Add(names ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range names {
		if !slices.Contains([]string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}, strings.ToUpper(name)) {
			w.names = append(w.names, name)
		}
	}
}

// From returns a Runner whose children do not get the variables.
func (w *Withheld) From(run Runner) Runner {
	return func(ctx context.Context, c Command) error {
		w.mu.Lock()
		c.Unset = slices.Concat(c.Unset, w.names)
		w.mu.Unlock()
		return run(ctx, c)
	}
}

func environWithout(names []string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}
