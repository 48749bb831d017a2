package state

import (
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"snowiz/internal/atomicfile"
)

func TestNoCrashMakesACredentialLookDamaged(t *testing.T) {
	for name, change := range map[string]func(*Cluster) error{
		"a first write": func(c *Cluster) error { return c.WriteFile(RegistryPassword, []byte("new")) },
		"a replacement": func(c *Cluster) error { return c.WriteFile(SignerFile, []byte("new")) },
		"a removal":     func(c *Cluster) error { return c.Remove("pki") },
		"a replacement while the facts are held": func(c *Cluster) error {
			c.Hold()
			return errors.Join(c.Update(func(f *Facts) { f.Domain = "held" }), c.WriteFile(SignerFile, []byte("new")))
		},
	} {
		for allowed, finished := 0, false; !finished; allowed++ {
			left := -1
			store := Store{Root: t.TempDir(), Around: func(_ string, write func() error) error {
				if left == 0 {
					return errors.New("killed")
				}
				left--
				return write()
			}}
			c := openCluster(t, store)
			must(t, c.WriteFile(SignerFile, []byte("old")))
			left = allowed
			finished = change(c) == nil
			facts := onDisk(t, store)
			for _, file := range []string{SignerFile, RegistryPassword} {
				data, _ := c.ReadFile(file)
				if facts.Digests.Differ(file, data) || finished && c.Has(file) && len(facts.Digests[file]) != 1 || facts.Domain != "" {
					t.Errorf("%s, killed after %d writes: %s holds %q, and the facts are %+v", name, allowed, file, data, facts)
				}
			}
		}
	}
}

func TestSavingADamagedSecretAgainKeepsItsOldDigest(t *testing.T) {
	c := openCluster(t, Store{Root: t.TempDir()})
	for name, blessed := range map[string]bool{"secrets/proxmox.tokenSecret": false, AnswersFile: true} {
		must(t, c.WriteFile(name, []byte("whole")))
		must(t, os.Truncate(c.Path(name), 3))
		must(t, c.WriteFile(name, []byte("who")))
		if c.Facts().Digests.Match(name, []byte("who")) != blessed {
			t.Errorf("%s: want a match to be %t", name, blessed)
		}
	}
}

func TestABuildGetsItsDigestsAsItIsMovedIntoPlace(t *testing.T) {
	c := openCluster(t, Store{Root: t.TempDir()})
	must(t, atomicfile.WriteTree(c.Path("scratch/image"), map[string][]byte{Password: []byte("p"), ".openshift_install_state.json": nil, "agent.iso": nil, KnownHosts: nil}))
	must(t, c.Rename("scratch/image", BuildFile("b", "")))
	digests := c.Facts().Digests
	want := []string{"builds/b/.openshift_install_state.json", BuildFile("b", Password)}
	if got := slices.Sorted(maps.Keys(digests)); !slices.Equal(got, want) || !digests.Match(want[1], []byte("p")) {
		t.Errorf("the digests are of %q, want %q", got, want)
	}
}

func TestDigestsAloneMakeNoCluster(t *testing.T) {
	store := Store{Root: t.TempDir()}
	c, err := store.Open("sno", "a test")
	must(t, err)
	defer c.Close()
	must(t, c.WriteFile("secrets/key", []byte("x")))
	if names, _ := store.Names(); names != nil {
		t.Errorf("the clusters are %q", names)
	}
	must(t, c.Update(func(f *Facts) { f.InstallID = "id" }))
	if !onDisk(t, store).Digests.Match("secrets/key", []byte("x")) {
		t.Error("the first update did not save the digest")
	}
}

func TestAKubeconfigsDigestIsThatOfItsAdministrator(t *testing.T) {
	const admin = "- name: admin\n  user: {client-certificate-data: Y2VydA==, client-key-data: a2V5}\n"
	name, digests := BuildFile("b", Kubeconfig), Digests{}
	digests.Record(name, []byte("current-context: admin\nusers:\n"+admin))
	for text, want := range map[string]bool{
		"current-context: default/api/kube:admin\nusers:\n" + admin + "- name: kube:admin\n  user: {token: t}\n": true,
		"users:\n- name: a\n  user: {client-certificate-data: eA==, client-key-data: eA==}\n" + admin:            true,
		"users:\n- name: admin\n  user: {client-certificate-data: Y2VydA==, client-key-data: a2}\n":              false,
		"users:\n- name: admin\n  user: {token: t}\n":                                                            false,
		"": false,
	} {
		if digests.Match(name, []byte(text)) != want {
			t.Errorf("want a match to be %t for\n%s", want, text)
		}
	}
}
