package wizard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/screen"
)

const (
	nodesKey   = "nodes"
	apiKey     = "network.apiAddress"
	ingressKey = "network.ingressAddress"
)

// nodeLines offer the cluster's shape, and each further node.
func (w *wizard) nodeLines(page answers.Page, header prompt.Page) (lines []menuLine) {
	header.Intro, header.Findings = "", nil
	a := w.answers()
	shape := menuLine{prompt.Option{Label: "Three control planes", Detail: "off: the cluster outlives one of them, for three times the memory"}, w.addControlPlanes}
	if a.HasSeveralControlPlanes() {
		shape.Detail, shape.choose = "on: choose to go back to one", w.removeControlPlanes
	}
	lines = append(lines, shape, menuLine{prompt.Option{Label: "Add a worker", Detail: "more room for workloads"}, func(ctx context.Context) error {
		return w.addNode(ctx, answers.Worker, true)
	}})
	for i, n := range a.Nodes {
		lines = append(lines, menuLine{prompt.Option{Label: "  " + n.Name, Detail: describeNode(n)}, func(ctx context.Context) error { return w.changeNode(ctx, header, i, n.Name) }})
	}
	if w.uses[apiKey].Applies {

		detail := "API " + cmp.Or(w.draft.Get(apiKey), "not given")
		if w.uses[ingressKey].Applies {
			detail += ", ingress " + cmp.Or(w.draft.Get(ingressKey), "not given")
		}
		lines = append(lines, menuLine{prompt.Option{Label: "Shared addresses", Detail: detail}, func(ctx context.Context) error { return w.askFields(ctx, page, header, false, false) }})
	}
	return lines
}

func describeNode(n answers.NodeEntry) string {
	role := strings.ReplaceAll(string(n.Role), "-", " ")
	if n.SSH != "" {
		return role + ", " + n.SSH
	}
	return fmt.Sprintf("%s, %s, %s on %s", role, n.Address, n.Memory, n.ProxmoxNode)
}

// freeAddress proposes an address that the answers do not use yet, or "".
func (w *wizard) freeAddress(ctx context.Context) (address string, err error) {
	a := w.answers()
	err = w.ask.Wait(ctx, "Looking for a free address", func(ctx context.Context) {
		if free := w.FreeAddress(ctx, a); free.IsValid() {
			address = free.String()
		}
	})
	return address, err
}

// addNode adds a node with a proposed name and address. It shows the form only if asked to, or if the proposal will not do.
func (w *wizard) addNode(ctx context.Context, role answers.Role, withForm bool) (err error) {
	a := w.answers()
	prefix, number := "worker", 1
	if role == answers.ControlPlane {
		prefix, number = "cp", 2
	}
	for slices.ContainsFunc(a.Nodes, func(n answers.NodeEntry) bool { return n.Name == fmt.Sprint(prefix, number) }) {
		number++
	}
	texts := map[string]string{"name": fmt.Sprint(prefix, number), "role": string(role)}
	if a.Host.SSH == "" {
		if texts["address"], err = w.freeAddress(ctx); err != nil {
			return err
		}
	}
	r, err := recordOf(w.draft, nodesKey, len(a.Nodes), texts)
	if err != nil {
		return err
	}
	if withForm || texts["address"] == "" || a.Node.DHCP {
		if err := w.askNode(ctx, r, "A new "+strings.ReplaceAll(string(role), "-", " ")); err != nil {
			return err
		}
	}
	w.set(nodesKey, r.draft.Get(nodesKey))
	return nil
}

// askNode shows a node's form, without what the menu has decided.
func (w *wizard) askNode(ctx context.Context, r *newRecord, title string) error {
	r.form.Title, r.hidden = title, []string{"role"}
	if w.answers().IsOpenShift() {
		r.hidden = append(r.hidden, "ssh")
	}
	r.ignoresList = true // the menu shows what the nodes still lack together
	r.update()
	return r.ask(ctx, w.ask, w.Sources)
}

func (w *wizard) addControlPlanes(ctx context.Context) error {
	if w.undoShape != nil && w.undoShape() {
		return nil
	}
	before := w.draft.Get(nodesKey)
	for range 2 {
		if err := w.addNode(ctx, answers.ControlPlane, false); err != nil {
			w.set(nodesKey, before)
			return err
		}
	}
	for _, key := range []string{apiKey, ingressKey} {
		if w.uses[key].Applies && w.draft.Get(key) == "" {
			address, err := w.freeAddress(ctx)
			if err != nil {
				return err
			}
			w.set(key, address)
		}
	}
	return nil
}

func (w *wizard) removeControlPlanes(context.Context) error {
	before := w.draft.Clone()
	for i, n := range slices.Backward(w.answers().Nodes) {
		if n.Role == answers.ControlPlane {
			w.set(nodesKey, w.draft.WithoutRecord(nodesKey, i).Get(nodesKey))
		}
	}
	w.set(apiKey, "")
	w.set(ingressKey, "")
	left := w.draft.Get(nodesKey)
	w.undoShape = func() bool {
		if w.draft.Get(nodesKey) != left {
			return false
		}
		for _, key := range []string{nodesKey, apiKey, ingressKey} {
			w.set(key, before.Get(key))
		}
		return true
	}
	return nil
}

func (w *wizard) changeNode(ctx context.Context, header prompt.Page, index int, name string) error {
	const remove = 1
	header.Title = "The node " + name
	switch choice, err := w.ask.Choose(ctx, prompt.Menu{Page: header, Options: []prompt.Option{{Label: "Change it", Detail: "its address, size and Proxmox node"}, {Label: "Remove it"}}}); {
	case err != nil:
		return err
	case choice == remove:
		w.set(nodesKey, w.draft.WithoutRecord(nodesKey, index).Get(nodesKey))
		return nil
	}
	r, err := recordOf(w.draft, nodesKey, index, nil)
	if err != nil {
		return err
	}
	if err = w.askNode(ctx, r, header.Title); err == nil {
		w.set(nodesKey, r.draft.Get(nodesKey))
	}
	return err
}

// describeShape sums the page up for the review.
func (w *wizard) describeShape() string {
	a := w.answers()
	if len(a.Nodes) == 0 {
		return "one; add workers, or two more control planes"
	}
	workers := len(slices.DeleteFunc(slices.Clone(a.Nodes), func(n answers.NodeEntry) bool { return n.Role == answers.ControlPlane }))
	return screen.Count(len(a.Nodes)-workers+1, "control plane") + ", " + screen.Count(workers, "worker")
}
