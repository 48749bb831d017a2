// Package engine owns the running of steps: their order, their retries, their
// checks and the events that report on them. It knows no particular step.
package engine

import (
	"context"
	"fmt"
	"strings"
)

// Step makes one part of the world match the answers.
type Step struct {
	ID, Title string
	Groups    []string // further names by which --only and --skip select it
	Needs     []string // the steps that must succeed before it starts
	After     []string // it waits for these steps too, but starts even if they fail
	// Node is the name of the node that the step works on. It is empty for a step of the whole cluster.
	Node string
	// Uses lists the answer keys and sections that the step reads, as answers.IsKey accepts them.
	Uses []string

	// Observe only reads. An error means that the status is unknown, never that something is missing.
	Observe func(context.Context) (Finding, error)
	// Apply is safe to repeat after a kill at any point.
	Apply func(context.Context, *Reporter) error
	// Owns lists what Undo would remove or restore, a line each. Set it with Undo.
	Owns func(context.Context) ([]string, error)
	// Undo is nil if there is nothing to remove. It succeeds if the thing is already gone.
	Undo func(context.Context, *Reporter) error
}

// Status says whether a step's work is done.
type Status string

// The three things that an observation can find.
const (
	StatusTodo     Status = "todo"
	StatusDone     Status = "done"
	StatusConflict Status = "conflict"
)

// Finding is the result of an observation.
type Finding struct {
	Status Status
	// Why is a short fact for Done ("VM 104 on pve1"), the change that Apply
	// would make for Todo ("create a VM on pve1"), or what is in the way.
	Why      string
	Hint     string
	Warnings []Warning
	Unwanted bool // it is Done only because the answers ask nothing of it
	Waiting  bool // it is Todo only because something is not ready
}

// Warning is something that the user should know, and that holds nothing up.
type Warning struct{ Text, Hint string }

// Done finds that there is nothing to do.
func Done(format string, args ...any) Finding {
	return Finding{Status: StatusDone, Why: fmt.Sprintf(format, args...)}
}

// Unwanted finds that the answers ask nothing of the step.
func Unwanted(why string) Finding { return Finding{Status: StatusDone, Why: why, Unwanted: true} }

// Todo finds that Apply must make the described change.
func Todo(format string, args ...any) Finding {
	return Finding{Status: StatusTodo, Why: fmt.Sprintf(format, args...)}
}

// Waiting finds that something is not ready, for which Apply waits. Readiness can come and go,
// so if this is found right after Apply, the whole of Apply runs again instead of the step failing.
func Waiting(format string, args ...any) Finding {
	return Finding{Status: StatusTodo, Why: fmt.Sprintf(format, args...), Waiting: true}
}

// Conflict finds something in the way that snowiz must not change.
func Conflict(format string, args ...any) Finding {
	return Finding{Status: StatusConflict, Why: fmt.Sprintf(format, args...)}
}

// WithHint adds what to do next.
func (f Finding) WithHint(format string, args ...any) Finding {
	f.Hint = fmt.Sprintf(format, args...)
	return f
}

// Refusal returns a Conflict as an error, and nil for any other finding.
func (f Finding) Refusal() error {
	if f.Status != StatusConflict {
		return nil
	}
	return Refused("%s", f.Why).WithHint("%s", f.Hint)
}

// Warn adds warnings.
func (f Finding) Warn(warnings ...Warning) Finding {
	f.Warnings = append(f.Warnings, warnings...)
	return f
}

// NodeID returns the ID of a further node's step, such as vm:worker1.
func NodeID(id, node string) string { return id + ":" + node }

// BaseID returns a step's ID without its node.
func BaseID(id string) string {
	base, _, _ := strings.Cut(id, ":")
	return base
}

// NodeOf returns the node that a step's ID names, or "".
func NodeOf(id string) string {
	_, node, _ := strings.Cut(id, ":")
	return node
}
