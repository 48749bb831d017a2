package e2e

import (
	"bytes"
	"os"
	"testing"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

func TestSavedKeyIsUsedForTheServerThatTheAnswersLeave(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Install("--only", "public-dns").Exits(0)
	// The records now count as those of an earlier server, at a port where the lab has nothing.
	path := r.Cluster("sno").Path(state.FactsFile)
	facts, err := os.ReadFile(path)
	r.Check(err)
	r.Check(os.WriteFile(path, bytes.ReplaceAll(facts, []byte(world.DMEName), []byte(world.DMEName+":8443")), 0o600))
	r.Stage(func(w *world.World) { w.DME.KeyHash = world.Hash("the-new-key") })
	r.Answer("dns.public.key", "the-new-key")

	r.Run("plan", "--only", "public-dns").Exits(0).Says("remove api.sno.lab.example").Omits("not available")
	r.Install("--only", "public-dns").Exits(0).Says("are left at lab.example")
	if targets := r.Cluster("sno").Facts().DNS.In(state.PublicDNS); len(targets) != 1 || !targets[0].Abandoned {
		t.Errorf("the earlier server was not tried: %+v", targets)
	}
}
