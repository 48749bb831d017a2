package cli

import (
	"context"
	"errors"
	"strings"

	"snowiz/internal/proxmox"
	"snowiz/internal/remote"
	"snowiz/internal/ui/home"
	"snowiz/internal/ui/prompt"
)

// homeOf is one cluster's home screen, and the menus behind it.
type homeOf struct {
	*app
	name string
}

// errLeaveHome is returned by an action that leads to the list of clusters.
var errLeaveHome = errors.New("leave the home screen")

// show runs the actions that the user chooses, and comes back after each. It
// returns prompt.ErrBack to go to the list of clusters.
func (h homeOf) show(ctx context.Context, canGoBack bool) error {
	for chosen := ""; ; {
		h.hints.about(h.name, h.savedPath(h.name))
		var err error
		chosen, err = h.console.Home(ctx, home.Screen{
			First: h.firstReport(h.name), Chosen: chosen, CanGoBack: canGoBack,
			Watch: func(ctx context.Context, show func(home.Report)) { h.watchHome(ctx, h.name, show) },
		})
		if err != nil || chosen == home.Quit {
			return err
		}
		next, err := h.converse(ctx, h.menuOf(chosen))
		switch {
		case errors.Is(err, prompt.ErrBack):
			continue
		case errors.Is(err, context.Canceled):
			return err
		case err == nil:
			err = h.perform(ctx, next)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errLeaveHome):
			return prompt.ErrBack
		case errors.Is(err, context.Canceled):
			h.console.Note("Interrupted. Choose it again to carry on.")
		case err != nil && !isChildExit(err):
			h.console.Error(h.explain(err))
		}
		if _, err := h.console.AskLine(ctx, "Press Enter to go back to "+h.name, ""); errors.Is(err, context.Canceled) {
			return nil // nothing was interrupted
		} else if err != nil {
			return err
		}
	}
}

func isChildExit(err error) bool {
	_, is := errors.AsType[childExit](err)
	return is
}

// perform runs one action. What the user agreed to in it does not hold for the next, and nothing is remembered of Proxmox.
func (h homeOf) perform(ctx context.Context, next action) error {
	before := h.flags
	defer func() { h.flags = before }()
	defer h.console.ShowHeld()
	h.world.VMs = &proxmox.Cache{}
	return next(ctx)
}

// command returns an action that runs a command line as if it had been typed, and shows it so that it can be.
func (a *app) command(args ...string) action {
	return func(ctx context.Context) error {
		given := a.flags
		root := rootCommand(a) // which sets the flags to their defaults
		a.flags, root.PersistentPreRunE = given, nil
		root.SetArgs(args)
		words := make([]string, len(args))
		for i, arg := range args {
			words[i] = remote.QuoteIfNeeded(arg)
		}
		a.console.Note("\n$ snowiz %s%s", strings.Join(words, " "), a.stateFlags())
		return root.ExecuteContext(ctx)
	}
}

// menuOf returns what an action of the home screen leads to.
func (h homeOf) menuOf(chosen string) menu {
	switch chosen {
	case doResume:
		return then(menus{h.app}.resume(h.name))
	case doLogins:
		return then(h.command("credentials", h.name))
	case doChange:
		return h.changeMenu
	case doSnapshots:
		return h.snapshotMenu
	case doUpgrade:
		return h.upgradeMenu
	case doStop:
		return submenu("Stop "+h.name+"?", entry{"Stop it", "its workloads are down until you start it again", then(h.command("stop", h.name))})
	case doStart:
		return then(h.command("start", h.name))
	}
	return h.moreMenu()
}
