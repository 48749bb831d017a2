package pve

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

// Grants is the access control list after some commands.
type Grants struct {
	ACLs  map[string]world.ACL // by user or token ID
	Token string               // the ID of the last token that was made
}

// Pveum applies each pveum command in a text to a copy of the ACLs. As in Proxmox, a role is
// added to those that the user or token has on that same path, and replaces inherited ones.
func Pveum(text string, acls map[string]world.ACL) (Grants, error) {
	grants, roles := Grants{ACLs: map[string]world.ACL{}}, map[string][]string{}
	for holder, acl := range acls {
		grants.ACLs[holder] = world.ACL{}
		maps.Copy(grants.ACLs[holder], acl)
	}
	for line := range strings.Lines(text) {
		words := strings.Fields(strings.ReplaceAll(line, "'", ""))
		if len(words) < 4 || words[0] != "pveum" {
			continue
		}
		option := func(name string) []string {
			if i := slices.Index(words[:len(words)-1], name); i >= 0 {
				return strings.Split(words[i+1], ",")
			}
			return nil
		}
		switch name := words[3]; words[1] + " " + words[2] {
		case "role add":
			roles[name] = option("--privs")
		case "user add":
			if grants.ACLs[name] == nil {
				grants.ACLs[name] = world.ACL{}
			}
		case "user token":
			grants.Token = strings.Join(words[4:min(6, len(words))], "!")
		case "acl modify":
			for _, holder := range slices.Concat(option("--users"), option("--tokens")) {
				for _, role := range option("--roles") {
					if grants.ACLs[holder] == nil && !strings.Contains(holder, "!") || roles[role] == nil {
						return grants, fmt.Errorf("%s: the user or the role does not exist", strings.TrimSpace(line))
					}
					if grants.ACLs[holder] == nil {
						grants.ACLs[holder] = world.ACL{}
					}
					grants.ACLs[holder][name] = slices.Concat(grants.ACLs[holder][name], roles[role])
				}
			}
		default:
			return grants, fmt.Errorf("the lab does not know the command %q", strings.TrimSpace(line))
		}
	}
	return grants, nil
}

// Held returns, in order, the privileges that the world's token has on a path.
func Held(w *world.World, path string) []string {
	return slices.Sorted(maps.Keys(token{w}.privileges(path)))
}
