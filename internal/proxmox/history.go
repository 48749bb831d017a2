package proxmox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// clockTolerance allows for a node's clock that differs from the workstation's.
const clockTolerance = 10 * time.Minute

// StayedOff reports whether Proxmox's task history proves that a VM has not run
// since a time. The VM is known to have had a task by the time known. If the history
// starts later, it has been truncated or the VM has moved, and it proves nothing.
func (c *Client) StayedOff(ctx context.Context, vm VM, since, known time.Time) (bool, error) {
	// Without this privilege the history holds only the token's own tasks.
	lacks, err := c.Lacks(ctx, Need{Path: "/nodes/" + vm.Node, Privileges: []string{"Sys.Audit"}})
	if err != nil || len(lacks) > 0 || vm.Running {
		return false, err
	}
	tasks, err := get[[]pastTask](ctx, c, "list the tasks of "+vm.String(), fmt.Sprintf("%s?source=all&limit=500&vmid=%d", apiPath("nodes", vm.Node, "tasks"), vm.ID))
	if err != nil {
		return false, err
	}
	reachesBack := slices.ContainsFunc(tasks, func(t pastTask) bool { return t.began().Before(known.Add(clockTolerance)) })
	ran := slices.ContainsFunc(tasks, func(t pastTask) bool { return t.began().After(since.Add(-clockTolerance)) && t.mayHaveRun() })
	return reachesBack && !ran, nil
}

type pastTask struct {
	Type, Status string
	StartTime    Text
}

func (t pastTask) began() time.Time { return time.Unix(t.StartTime.Int(), 0) }

// mayHaveRun is true of every task that is not known to leave a stopped VM stopped.
func (t pastTask) mayHaveRun() bool {
	if t.Type == "qmstart" {
		return t.Status == "" || t.Status == "RUNNING" || t.Status == "OK" || strings.HasPrefix(t.Status, "WARNINGS")
	}
	return !slices.Contains([]string{"qmcreate", "qmconfig", "resize", "qmstop", "qmshutdown", "qmsnapshot", "qmdelsnapshot", "vzdump"}, t.Type)
}
