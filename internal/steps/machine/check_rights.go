package machine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
)

func deleteNeed(storage string) proxmox.Need {
	return proxmox.Need{Path: "/storage/" + storage, Privileges: []string{"Datastore.Allocate"}}
}

// checkRights lists every missing privilege at once. Proxmox would refuse them
// one at a time, and shows a token with none at all only empty lists.
func (ch *checker) checkRights(ctx context.Context) engine.Outcome {
	p := ch.node.Proxmox
	var vm, storage, bridge, deleting []proxmox.Need
	var bridgePath string
	var group errgroup.Group
	group.Go(func() (err error) {
		vm, err = ch.lacksOnVM(ctx)
		return err
	})
	group.Go(func() (err error) {
		storage, err = ch.lacksOnStorage(ctx)
		return err
	})
	group.Go(func() (err error) {
		if ch.node.VM.Existing != "" {
			return nil
		}
		if bridgePath = ch.cluster.Proxmox().BridgePath(ctx, p.Node, p.Bridge, p.VLAN); bridgePath != "" {
			bridge, err = ch.cluster.Proxmox().Lacks(ctx, proxmox.Need{Path: bridgePath, Privileges: []string{"SDN.Use"}})
		}
		return err
	})
	group.Go(func() (err error) {
		deleting, err = ch.cluster.Proxmox().Lacks(ctx, deleteNeed(p.ISOStorage))
		return err
	})
	if err := group.Wait(); err != nil {
		return cluster.OutcomeOf(err)
	}
	if lacks := slices.Concat(vm, storage, bridge); len(lacks) > 0 {
		var parts []string
		for _, need := range lacks {
			parts = append(parts, need.String())
		}
		advice := ch.grantAdvice(ctx, slices.Concat(lacks, deleting), bridgePath)
		if len(bridge) > 0 && strings.HasPrefix(bridgePath, proxmox.PlainBridges) {
			advice += "\nIf " + p.Bridge + " is an SDN vnet, put its zone in place of localnetwork."
		}
		return engine.VerdictStop.Say("the token %s lacks %s", p.TokenID, strings.Join(parts, "; ")).WithHint("%s", advice)
	}
	if len(deleting) > 0 {
		return engine.VerdictWarn.Say("the token lacks Datastore.Allocate on %s, so snowiz cannot delete its upload afterwards", p.ISOStorage).
			WithHint("delete it by hand then, or %s", ch.grantAdvice(ctx, deleting, bridgePath))
	}
	return engine.VerdictPass.Say("the token has all that it needs")
}

// grantAdvice says how to grant the missing privileges without taking any away from a user or token.
func (ch *checker) grantAdvice(ctx context.Context, lacks []proxmox.Need, bridgePath string) string {
	commands, tokenID := proxmox.NewUser(ch.allNeeds(ctx, bridgePath))
	newUser := fmt.Sprintf("make a user for snowiz alone, as root on Proxmox VE %d:\n%s\nThen set proxmox.tokenID to %s, and proxmox.tokenSecret to the value that is shown.",
		ch.server.Major, strings.Join(commands, "\n"), tokenID)
	grants, err := ch.cluster.Proxmox().TokenGrants(ctx, lacks)
	if err != nil || len(grants) == 0 {
		return newUser
	}
	return fmt.Sprintf("%s\nOr keep this token, if it has privilege separation and its user has these privileges already:\n%s", newUser, strings.Join(grants, "\n"))
}

// allNeeds returns all that a token needs for this cluster's whole life.
func (ch *checker) allNeeds(ctx context.Context, bridgePath string) []proxmox.Need {
	p := ch.node.Proxmox
	needs := []proxmox.Need{
		{Path: "/vms", Privileges: append(ch.vmPrivileges(), proxmox.SnapshotPrivilege)},
		{Path: "/nodes", Privileges: []string{"Sys.Audit"}},
		{Path: "/storage/" + p.Storage, Privileges: []string{"Datastore.AllocateSpace"}},
		{Path: "/storage/" + p.ISOStorage, Privileges: []string{"Datastore.Allocate", "Datastore.AllocateTemplate", "Datastore.Audit"}},
	}
	if data := ch.cluster.Answers.Storage.ProxmoxStorage; data != "" && data != p.Storage {
		needs = append(needs, DataDisk{Storage: data}.need())
	}
	if ch.node.VM.Existing != "" {
		if vm, err := ch.existingVM(ctx); err == nil {
			needs[0].Path = vmNeed(vm).Path
		}
		return needs
	}
	if p.Pool != "" {
		needs[0].Path = "/pool/" + p.Pool
	}
	return append(needs, proxmox.Need{Path: cmp.Or(bridgePath, "/sdn/zones"), Privileges: []string{"SDN.Use"}})
}

// lacksOnVM asks for the VM's own path, or for the one that it will get. Rights
// on its pool serve as well.
func (ch *checker) lacksOnVM(ctx context.Context) (_ []proxmox.Need, err error) {
	vm, err := ch.Find(ctx)
	grantOn := ""
	switch {
	case err == nil:
	case ch.node.VM.Existing != "":
		if vm, err = ch.existingVM(ctx); err != nil {
			return nil, nil //nolint:nilerr // the existing-vm check reports it
		}
	default:
		grantOn = "/vms"
		if vm.ID, err = ch.cluster.Proxmox().NextID(ctx); err != nil {
			return nil, err
		}
	}
	needs := []proxmox.Need{{Path: vmNeed(vm).Path, GrantOn: grantOn, Privileges: ch.vmPrivileges()}}
	if pool := ch.node.Proxmox.Pool; pool != "" {
		needs = append(needs, proxmox.Need{Path: "/pool/" + pool, Privileges: ch.vmPrivileges()})
	}
	lacks, err := ch.cluster.Proxmox().Lacks(ctx, needs...)
	if err != nil || len(lacks) < len(needs) {
		return nil, err
	}
	return lacks[len(lacks)-1:], nil
}

func (ch *checker) vmPrivileges() []string {
	if ch.node.VM.Existing != "" {
		return []string{"VM.Audit", "VM.PowerMgmt", "VM.Config.CDROM", "VM.Config.Disk"}
	}
	if ch.boot.CloudInit != nil {
		return append(proxmox.VMPrivileges(), "VM.Config.Cloudinit")
	}
	return proxmox.VMPrivileges()
}

func (ch *checker) lacksOnStorage(ctx context.Context) ([]proxmox.Need, error) {
	const audit, space = "Datastore.Audit", "Datastore.AllocateSpace"
	iso := "/storage/" + ch.node.Proxmox.ISOStorage
	lacks, err := ch.cluster.Proxmox().Lacks(ctx,
		proxmox.Need{Path: "/storage/" + ch.node.Proxmox.Storage, Privileges: []string{space}},
		proxmox.Need{Path: iso, Privileges: []string{"Datastore.AllocateTemplate"}},
		proxmox.Need{Path: iso, Privileges: []string{audit, space}})
	// Either of the last two lets the token see and attach its ISO.
	if last := len(lacks) - 1; last >= 0 && lacks[last].Path == iso {
		switch missing := lacks[last].Privileges; {
		case len(missing) == 2:
			lacks[last].Privileges = []string{audit}
		case missing[0] == audit || missing[0] == space && ch.node.Proxmox.Storage != ch.node.Proxmox.ISOStorage:
			lacks = lacks[:last]
		}
	}
	return lacks, err
}
