package pve

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/lab/world"
)

// taskAPI lists and stops tasks.
type taskAPI struct{ *call }

const defaultLimit = 50

// listPage is a page of a list, with the length of the whole list.
type listPage struct {
	Data  []object `json:"data"`
	Total int      `json:"total"`
}

func (c taskAPI) page(all []object) listPage {
	start := min(max(c.integer("start"), 0), len(all))
	limit := cmp.Or(max(c.integer("limit"), 0), defaultLimit)
	return listPage{append([]object{}, all[start:min(start+limit, len(all))]...), len(all)}
}

// startTask records a worker and returns its UPID.
func (c *call) startTask(node, kind, id string, outcome error) string {
	p := &c.w.Proxmox
	t := &world.Task{Node: node, Type: kind, ID: id, Start: c.now.Add(p.ClockOffset), End: c.now.Add(c.settings.TaskTime), Result: "OK", Log: c.log}
	if outcome != nil {
		t.Result = outcome.Error()
		if refused, ok := errors.AsType[*apiError](outcome); ok {
			for field, problem := range refused.fields {
				t.Log = append(t.Log, field+": "+problem)
			}
		}
	}
	t.UPID = fmt.Sprintf("UPID:%s:%08X:%08X:%08X:%s:%s:%s:", node, 0x2A000+len(p.Tasks), 0x735B000+len(p.Tasks), t.Start.Unix(), kind, id, p.Token.ID)
	p.Tasks = append(p.Tasks, t)
	return t.UPID
}

func (c taskAPI) running(t *world.Task) bool { return c.now.Before(t.End) }

func (c taskAPI) describeTask(t *world.Task) object {
	user, token, _ := strings.Cut(c.w.Proxmox.Token.ID, "!")
	var pid, pstart int
	_, _ = fmt.Sscanf(strings.TrimPrefix(t.UPID, "UPID:"+t.Node), ":%X:%X", &pid, &pstart)
	return object{
		"upid": t.UPID, "node": t.Node, "type": t.Type, "id": t.ID, "user": user, "tokenid": token,
		"pid": pid, "pstart": pstart, "starttime": t.Start.Unix(),
	}
}

func (c taskAPI) findTask() (*world.Task, error) {
	for _, t := range c.w.Proxmox.Tasks {
		if t.UPID == c.params["upid"] && t.Node == c.node.Name {
			return t, nil
		}
	}
	return nil, invalid("upid", "no such task")
}

func (c taskAPI) tasks() (any, error) {
	source := cmp.Or(c.params["source"], "archive")
	var list []object
	for _, t := range slices.Backward(c.w.Proxmox.Tasks) {
		switch {
		case t.Node != c.node.Name, source != "all" && c.running(t) != (source == "active"):
		case cmp.Or(c.params["vmid"], t.ID) != t.ID, cmp.Or(c.params["typefilter"], t.Type) != t.Type:
		case !strings.Contains(c.w.Proxmox.Token.ID, c.params["userfilter"]), t.Start.Unix() < int64(c.integer("since")):
		case c.params["errors"] == "1" && t.Result == "OK":
		default:
			entry := c.describeTask(t)
			if entry["status"] = "RUNNING"; !c.running(t) {
				entry["status"], entry["endtime"] = t.Result, t.End.Unix()
			}
			list = append(list, entry)
		}
	}
	return c.page(list), nil
}

func (c taskAPI) taskStatus() (any, error) {
	t, err := c.findTask()
	if err != nil {
		return nil, err
	}
	entry := c.describeTask(t)
	if entry["status"] = "running"; !c.running(t) {
		entry["status"], entry["exitstatus"] = "stopped", t.Result
	}
	return entry, nil
}

func (c taskAPI) taskLog() (any, error) {
	t, err := c.findTask()
	if err != nil {
		return nil, err
	}
	line := "TASK ERROR: " + t.Result
	if c.running(t) {
		line = "no content"
	} else if t.Result == "OK" || strings.HasPrefix(t.Result, "WARNINGS") {
		line = "TASK " + t.Result
	}
	var lines []object
	for i, text := range append(slices.Clone(t.Log), line) {
		lines = append(lines, object{"n": i + 1, "t": text})
	}
	return c.page(lines), nil
}

func (c taskAPI) stopTask() (any, error) {
	t, err := c.findTask()
	if err == nil && c.running(t) {
		t.End, t.Result = c.now, "received interrupt"
	}
	return nil, err
}

func (c *call) startVMTask(kind string, vm *world.VM, outcome error) string {
	return c.startTask(vm.Node, kind, strconv.Itoa(vm.ID), outcome)
}
