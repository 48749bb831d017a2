package proxmox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"snowiz/internal/remote"
)

// In Proxmox an entry on a path replaces all that its holder inherits there, and
// a user's entry hides those of their groups. A token cannot read what its user
// holds, so the commands here never give an existing user an entry.

// byPath groups needs by the paths on which they are granted.
func byPath(needs []Need) map[string][]string {
	paths := map[string][]string{}
	for _, need := range needs {
		path := cmp.Or(need.GrantOn, need.Path)
		paths[path] = union(paths[path], need.Privileges)
	}
	return paths
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// addRole names a role after its privileges, so that one of that name never has to change.
func addRole(privileges []string) (name, command string) {
	list := strings.Join(privileges, ",")
	sum := sha256.Sum256([]byte(list))
	name = fmt.Sprintf("Snowiz-%x", sum[:3])
	return name, fmt.Sprintf("pveum role add %s --privs %s || true", name, list)
}

// TokenGrants returns the commands, for a root shell on Proxmox, that give the
// token itself what it lacks. Each entry repeats what the token holds on its
// path. There are none if an entry could still take a privilege away.
func (c *Client) TokenGrants(ctx context.Context, lacks []Need) ([]string, error) {
	everywhere, err := c.heldPrivileges(ctx, "")
	if err != nil {
		return nil, err
	}
	var commands []string
	paths := byPath(lacks)
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		held, err := c.heldPrivileges(ctx, path)
		if err != nil {
			return nil, err
		}
		privileges := union(paths[path], held[path])
		for other, there := range everywhere {
			// Where its user holds more, the token may show more of what it inherits.
			if affects(path, other) && len(union(privileges, there)) > len(privileges) {
				return nil, nil
			}
		}
		role, add := addRole(privileges)
		commands = append(commands, add, fmt.Sprintf("pveum acl modify %s --roles %s --tokens %s", path, role, remote.Quote(c.login.TokenID)))
	}
	return commands, nil
}

// affects reports whether an entry on one path applies to another. An entry on a pool applies to its members.
func affects(path, other string) bool {
	if strings.HasPrefix(path, "/pool/") && (strings.HasPrefix(other, "/vms") || strings.HasPrefix(other, "/storage")) {
		return true
	}
	return strings.HasPrefix(other, path+"/")
}

// NewUser returns the commands that make a user with just these needs, and the ID of its token.
func NewUser(needs []Need) (commands []string, tokenID string) {
	paths := byPath(needs)
	// The name follows from the grants, so an existing user of that name has the same ones.
	sum := sha256.Sum256(fmt.Append(nil, paths))
	user := fmt.Sprintf("snowiz-%x@pve", sum[:3])
	role, add := addRole(union(slices.Collect(maps.Values(paths))...))
	commands = []string{add, "pveum user add " + user}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		commands = append(commands, fmt.Sprintf("pveum acl modify %s --roles %s --users %s", path, role, user))
	}
	return append(commands, "pveum user token add "+user+" wizard --privsep 0"), user + "!wizard"
}

// TokenCommands returns the commands that make a first token, which may do all that snowiz ever does.
func TokenCommands() []string {
	return []string{
		`pveum role add Snowiz --privs "Sys.Audit SDN.Audit SDN.Use Datastore.Audit Datastore.Allocate Datastore.AllocateSpace Datastore.AllocateTemplate ` +
			`VM.Allocate VM.Audit VM.PowerMgmt VM.Snapshot VM.Config.CDROM VM.Config.CPU VM.Config.Cloudinit VM.Config.Disk VM.Config.HWType ` +
			`VM.Config.Memory VM.Config.Network VM.Config.Options"`,
		"pveum user add snowiz@pve",
		"pveum acl modify / --users snowiz@pve --roles Snowiz",
		"pveum user token add snowiz@pve wizard --privsep 0",
	}
}
