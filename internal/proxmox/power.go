package proxmox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"snowiz/internal/engine"
)

const (
	// shutdownLimit allows for OpenShift, whose pods take minutes to stop.
	shutdownLimit = 10 * time.Minute
	// haLimit is how much longer the high-availability manager may take to act.
	haLimit = 3 * time.Minute
	// HAError is the state in which the manager takes no request for a VM.
	HAError = "error"
)

// Start powers a VM on.
func (c *Client) Start(ctx context.Context, vm VM) error {
	return c.power(ctx, vm, "start", "start", Config{}, haLimit)
}

// PowerOff stops a VM at once, without asking the guest.
func (c *Client) PowerOff(ctx context.Context, vm VM) error {
	return c.power(ctx, vm, "power off", "stop", Config{}, haLimit)
}

// Shutdown asks the guest to stop, and waits until it has.
func (c *Client) Shutdown(ctx context.Context, vm VM) error {
	return c.power(ctx, vm, "shut down", "shutdown", Config{"timeout": strconv.Itoa(int(shutdownLimit.Seconds()))}, shutdownLimit+haLimit)
}

// power sends a power command. For a VM under HA the task only queues a request, so
// it then waits for the state itself.
func (c *Client) power(ctx context.Context, vm VM, action, command string, params Config, limit time.Duration) error {
	action += " " + vm.String()
	if err := c.write(ctx, action, http.MethodPost, vm.path("status", command), params); err != nil || vm.HA == "" {
		return err
	}
	err := engine.Wait(ctx, nil, engine.Poll{Every: c.poll, Limit: limit}, func(ctx context.Context) error {
		// The manager may move the VM to another node to start it.
		switch now, err := c.VM(ctx, vm.ID); {
		case err != nil:
			return engine.Stop(err)
		case now.Running == (command == "start"):
			return nil
		case now.HA == HAError:
			return engine.Stop(errors.New("the HA manager gave up"))
		}
		return errors.New("the HA manager has not done it")
	})
	if err != nil && ctx.Err() == nil && !engine.IsTransient(err) {
		return engine.Failed("%s: %w", action, err).WithHint("see Datacenter > HA, and the VM's Task History, in Proxmox")
	} else if err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return nil
}
