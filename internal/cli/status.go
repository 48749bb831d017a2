package cli

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/ui"
	"snowiz/internal/ui/screen"
)

func statusCommand(a *app) *cobra.Command {
	var watch, check bool
	command := clusterCommand(a, "status", "Show a cluster's health, and what needs attention", func(command *cobra.Command, args []string) error {
		name, err := a.clusterName(args)
		if err != nil {
			return err
		}
		for shown := (steps.Status{}); ; {
			_, s, err := a.readStatus(command.Context(), name)
			if err == nil && command.Context().Err() == nil && !reflect.DeepEqual(s, shown) {
				shown, err = s, showStatus(a, s, watch)
			}
			if err != nil {
				return err
			}
			if !watch || check && s.Healthy || a.console.Failure.Err() != nil || !pause(command.Context(), a.world.Pace.Poll) {
				if check && !s.Healthy {
					return &reported{engine.Refused("%s is not healthy", s.Domain)}
				}
				return nil
			}
		}
	})
	command.Example = `  snowiz status sno
  snowiz status sno --check           for a monitor
  snowiz status sno --watch --check   wait until it is healthy`
	command.Flags().BoolVarP(&watch, "watch", "w", false, "print it again whenever it changes, until Ctrl+C")
	command.Flags().BoolVar(&check, "check", false, "exit 3 unless the cluster is healthy; with --watch, end once it is")
	return command
}

// readStatus looks at a cluster anew. If its install has failed, the first note says why.
func (a *app) readStatus(ctx context.Context, name string) (*steps.Runbook, steps.Status, error) {
	a.world.VMs = &proxmox.Cache{}
	rb, err := a.openSaved(name, steps.StatusKeys())
	if err != nil {
		return nil, steps.Status{}, err
	}
	defer rb.Close()
	s := rb.Status(ctx)
	if phase := rb.Phase(); !phase.Installed() && !phase.Destroyed() {
		if failure, found := lastFailure(rb.State.Path(state.LogFile)); found {
			cause := fmt.Sprintf("The last run failed at the step %s: %s\n%s", failure.Step, failure.Text, failure.Hint)
			s.Notes = slices.Insert(s.Notes, 0, strings.TrimSpace(cause))
		}
	}
	return rb, s, nil
}

// healthOf sums a status up in a word or two.
func healthOf(s steps.Status) string {
	switch {
	case s.State != "installed":
		return s.State
	case s.Healthy:
		return "healthy"
	case s.VM == machine.Stopped:
		return "switched off"
	case s.Node == cluster.Unknown:
		return "not answering"
	}
	return "not healthy"
}

func showStatus(a *app, s steps.Status, withTime bool) error {
	if a.console.Mode == ui.ModeJSON {
		return a.console.JSON(s)
	}
	if withTime {
		a.console.Print("\n%s", time.Now().Format(time.DateTime))
	}
	summary := ui.Summary{Title: s.Domain + ": " + s.State, Notes: s.Notes, Rows: statusRows(s)}
	if health := healthOf(s); health != s.State {
		summary.Title += ", " + health
	}
	a.console.Summary(summary)
	return nil
}

func statusRows(s steps.Status) (rows []ui.Row) {
	add := func(label, value string) {
		if value != "" {
			rows = append(rows, ui.Row{Label: label, Value: value})
		}
	}
	if len(s.Nodes) > 1 {
		add("VMs", s.VM)
		add("Nodes", s.Node)
		for i, line := range screen.Columns(nodeCells(s.Nodes, true)) {
			add("  "+s.Nodes[i].Name, line)
		}
	} else {
		if s.VMID != 0 {
			s.VM += " (" + strconv.Itoa(s.VMID) + ")"
		}
		add("VM", s.VM)
		add("Node", s.Node)
		for _, n := range s.Nodes {
			add("Address", n.Address)
		}
	}
	if s.OperatorsTotal > 0 {
		s.Operators += " healthy"
	}
	day, _, _ := strings.Cut(s.CertificateExpiry, "T")
	add("DNS", s.DNS)
	add("Operators", s.Operators)
	add("Version", s.Version)
	add("API", s.API)
	add("Console", s.Console)
	add("Certificate expiry", day)
	for _, addon := range s.Addons {
		add(addon.Title, addon.Status)
	}
	return rows
}

// nodeCells describes each node but for its name.
func nodeCells(nodes []steps.NodeStatus, withAddress bool) (rows [][]string) {
	for _, n := range nodes {
		status, place := n.Status, n.VM
		if n.IsOff() {
			status = "VM " + n.VM
		}
		if n.VMID != 0 {
			place = fmt.Sprintf("%s %d", n.ProxmoxNode, n.VMID)
		}
		cells := []string{strings.ReplaceAll(n.Role, "-", " "), status, place}
		if withAddress {
			cells = append(cells, n.Address)
		}
		rows = append(rows, cells)
	}
	return rows
}
