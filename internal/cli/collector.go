package cli

import (
	"runtime/debug"
	"sync"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/steps/stepid"
)

// relaxCollector spares a short run, such as one on a finished cluster, most of its garbage collections.
func relaxCollector() {
	debug.SetGCPercent(200)
	time.AfterFunc(time.Second/2, tightenCollector)
}

// tightenCollector trades a little time for a low peak under downloads and a flood of log lines. The heap is small.
var tightenCollector = sync.OnceFunc(func() { debug.SetGCPercent(30) })

func tightenCollectorOnWork(e engine.Event) {
	if e.Kind == engine.KindStart && e.Step != stepid.Preflight {
		tightenCollector()
	}
}
