package proxmox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"snowiz/internal/engine"
)

// TaskError is a task that Proxmox ran, and that failed.
type TaskError struct {
	Message string
	Log     []string // its last lines, which often hold the cause
}

func (e *TaskError) Error() string {
	if len(e.Log) == 0 {
		return "the Proxmox task failed: " + e.Message
	}
	return "the Proxmox task failed: " + e.Message + "; its log ends: " + strings.Join(e.Log, " / ")
}

// logTail returns the end of a task's log, without the lines that repeat the
// request and the result. A log that cannot be read is empty.
func (c *Client) logTail(ctx context.Context, node, upid string) []string {
	const shown = 4
	rows, _ := get[[]struct{ T string }](ctx, c, "read its task's log", apiPath("nodes", node, "tasks", upid, "log")+"?limit=5000")
	var lines []string
	for _, row := range rows {
		if line := strings.TrimSpace(row.T); line != "" && line != "no content" && !strings.HasPrefix(line, "TASK ") && !strings.HasPrefix(line, "update VM ") {
			lines = append(lines, line)
		}
	}
	return lines[max(0, len(lines)-shown):]
}

// waitForTask waits for a task to end, and returns its failure.
func (c *Client) waitForTask(ctx context.Context, upid string) error {
	fields := strings.Split(upid, ":")
	if len(fields) < 8 || fields[0] != "UPID" {
		return fmt.Errorf("the reply %q is not a task's ID", upid)
	}
	// A task lives on the node that took the request, which need not be the VM's.
	path := apiPath("nodes", fields[1], "tasks", upid, "status")
	// Poll often: the user waits for every task, and the request is cheap for Proxmox.
	return engine.Wait(ctx, nil, engine.Poll{Every: c.poll / 4}, func(ctx context.Context) error {
		task, err := get[struct{ Status, ExitStatus string }](ctx, c, "follow its task", path)
		switch {
		case errors.Is(err, ErrNodeDown):
			return engine.Stop(engine.Transient(err)) // the task may well go on
		case err != nil:
			return engine.Stop(err)
		case task.Status != "stopped":
			return errors.New("its task is still running")
		case task.ExitStatus == "OK" || strings.HasPrefix(task.ExitStatus, "WARNINGS"):
			return nil
		case strings.Contains(task.ExitStatus, "can't lock file"):
			return engine.Stop(engine.Transient(&TaskError{Message: task.ExitStatus}))
		}
		return engine.Stop(&TaskError{Message: task.ExitStatus, Log: c.logTail(ctx, fields[1], upid)})
	})
}

// WaitForTasks waits for the token's running tasks on a VM. They may be from a run
// that was killed, or whose reply was lost, so look again afterwards.
// If the token does not see the VM yet, the given node is asked, where it may be being created.
func (c *Client) WaitForTasks(ctx context.Context, node string, id int) error {
	guests, err := c.list(ctx, false)
	if err != nil || guests[id].down {
		return err
	}
	return c.waitForActiveTasks(ctx, cmp.Or(guests[id].node, node), "vmid="+strconv.Itoa(id))
}

// WaitForUploads waits until the token's uploads are copied into their storage.
// That task runs on the node that was dialled, which may be any.
func (c *Client) WaitForUploads(ctx context.Context) error {
	nodes, err := c.Nodes(ctx)
	for _, n := range nodes {
		if err == nil && n.Online() {
			err = c.waitForActiveTasks(ctx, n.Name, "typefilter=imgcopy")
		}
	}
	return err
}

func (c *Client) waitForActiveTasks(ctx context.Context, node, filter string) error {
	tasks, err := get[[]struct{ UPID string }](ctx, c, "list the running tasks of "+node, apiPath("nodes", node, "tasks")+"?source=active&"+filter)
	if errors.Is(err, ErrNodeDown) {
		return nil // nothing runs there
	}
	if err != nil {
		return err
	}
	for _, task := range tasks {
		// An open console is a task too, and never ends; it is not the token's.
		if !strings.HasSuffix(task.UPID, ":"+c.login.TokenID+":") {
			continue
		}
		err := c.waitForTask(ctx, task.UPID)
		if _, failed := errors.AsType[*TaskError](err); err != nil && !failed {
			return err
		}
	}
	return nil
}
