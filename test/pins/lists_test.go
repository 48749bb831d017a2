package pins

import (
	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
)

// lists are the steps of each command, and the checks of an install.
type lists struct {
	install, stop, start []engine.Step
	checks               []engine.Check
}

// listsOf is this package's only use of internal/steps. The binary prints no
// step's needs or groups, and no check's steps. Nothing in the lists is run.
func listsOf(given *answers.Answers, folder *state.Cluster) lists {
	in := steps.New(&cluster.Cluster{Answers: given, State: folder})
	l := lists{install: in.Steps(nil), checks: in.Checks()}
	if stop, err := in.StopSteps(); err == nil {
		l.stop = stop
	}
	if start, err := in.StartSteps(); err == nil {
		l.start = start
	}
	return l
}
