package machine

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/lab/pve"
	"snowiz/internal/lab/world"
)

// The advice is applied to ACLs that already hold something: an administrator's, and random ones.
func TestAdviceOnRightsTakesNothingAwayAndIsEnough(t *testing.T) {
	t.Parallel()
	const user = "snowiz@pve"
	paths := []string{"/", "/vms", "/vms/100", "/storage", "/storage/local", "/storage/local-lvm", "/pool", "/pool/lab", "/sdn", "/sdn/zones/localnetwork/vmbr0", "/nodes"}
	everywhere := append([]string{"/vms/101", "/vms/102", "/storage/tank", "/sdn/zones/localnetwork/vmbr0/40"}, paths...)
	all := append(world.Privileges(), "VM.Console", "VM.Snapshot", "Permissions.Modify")
	without := func(privileges ...string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(p string) bool { return slices.Contains(privileges, p) })
	}
	type lists struct {
		token      world.Token
		keepsToken bool // the token's own grants must be offered, and be enough
	}
	cases := []lists{
		{world.Token{Separated: true, UserACL: world.ACL{"/": all}}, true},
		{world.Token{Separated: true, UserACL: world.ACL{"/": all}, TokenACL: world.ACL{"/": without("Datastore.Allocate")}}, true},
		{world.Token{Separated: true, UserACL: world.ACL{"/": all}, TokenACL: world.ACL{"/": without("VM.PowerMgmt", "SDN.Use")}}, true},
		{world.Token{UserACL: world.ACL{"/": without("VM.PowerMgmt")}}, false},
		{world.Token{Separated: true, UserACL: world.ACL{"/": {"VM.Audit"}, "/vms/100": all}, TokenACL: world.ACL{"/": all}}, false},
	}
	random := rand.New(rand.NewPCG(1, 2))
	randomACL := func() world.ACL {
		acl := world.ACL{}
		for range 1 + random.IntN(5) {
			acl[paths[random.IntN(len(paths))]] = slices.DeleteFunc(slices.Clone(all), func(string) bool { return random.IntN(4) == 0 })
		}
		return acl
	}
	for range 20 {
		cases = append(cases, lists{token: world.Token{Separated: random.IntN(4) > 0, UserACL: randomACL(), TokenACL: randomACL()}})
	}
	g := newVMRig(t)
	use := func(id string, token world.Token) *world.World {
		g.edit(func(w *world.World) {
			token.ID, token.SecretHash = id, w.Proxmox.Token.SecretHash
			w.Proxmox.Token, w.VM(101).Pool = token, "lab"
		})
		return g.now()
	}
	for i, c := range cases {
		pool := []string{"", "lab"}[i/15]
		g.answer("proxmox.pool", pool)
		before := use(world.TokenID, c.token)
		advice := g.check("rights").Hint
		grants, err := pve.Pveum(advice, map[string]world.ACL{user: c.token.UserACL, world.TokenID: c.token.TokenACL})
		g.must(err)
		if grants.Token == "" {
			t.Fatalf("case %d: no advice: %q", i, advice)
		}
		after := use(world.TokenID, world.Token{Separated: c.token.Separated, UserACL: grants.ACLs[user], TokenACL: grants.ACLs[world.TokenID]})
		for _, path := range everywhere {
			if !slices.Equal(c.token.UserACL[path], grants.ACLs[user][path]) {
				t.Errorf("case %d: the user's entry on %s has changed:\n%s", i, path, advice)
			}
			held := pve.Held(after, path)
			if lost := slices.DeleteFunc(pve.Held(before, path), func(p string) bool { return slices.Contains(held, p) }); len(lost) > 0 {
				t.Errorf("case %d: the token lost %v on %s:\n%s", i, lost, path, advice)
			}
		}
		if c.keepsToken && g.check("rights").Verdict != engine.VerdictPass {
			t.Errorf("case %d: the token's own grants are not enough:\n%s", i, advice)
		}
		newUser, _, _ := strings.Cut(grants.Token, "!")
		use(grants.Token, world.Token{UserACL: grants.ACLs[newUser]})
		g.answer("proxmox.pool", pool, "proxmox.tokenID", grants.Token)
		if o := g.check("rights"); o.Verdict != engine.VerdictPass {
			t.Errorf("case %d: the new user's token: %s", i, o.Text)
		}
	}
}
