package backup

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"filippo.io/age"

	"snowiz/internal/proc"
	"snowiz/internal/remote"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func snapshot(password string) Snapshot {
	return Snapshot{"sno", Files{"state.json": []byte("{}"), "builds/b/auth/kubeconfig": []byte("admin key"), "builds/b/auth/kubeadmin-password": []byte(password)}}
}

func keyPair(t *testing.T) (Recipients, Identities) {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	must(t, err)
	to, err := ParseRecipients([]string{identity.Recipient().String()})
	must(t, err)
	return to, Identities{identity}
}

// shellHost runs what ssh would be given in a shell on this machine.
func shellHost() *remote.Host {
	return &remote.Host{Target: "vault", Runner: func(ctx context.Context, c proc.Command) error {
		cmd := exec.CommandContext(ctx, "sh", "-c", c.Args[len(c.Args)-1])
		cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
		return cmd.Run()
	}}
}

func TestACopyFollowsItsContentAndItsRecipients(t *testing.T) {
	first, firstKey := keyPair(t)
	second, secondKey := keyPair(t)
	plain, encrypted := []string{archiveName, passwordName, kubeconfigName, manifestName}, []string{encryptedName, manifestName}
	for name, host := range map[string]*remote.Host{"local": nil, "over SSH": shellHost()} {
		t.Run(name, func(t *testing.T) {
			place := Location{host, filepath.Join(t.TempDir(), `it's $(a) "b" *`)}
			must(t, place.Join("older build").Save(t.Context(), snapshot("older"), Summary{}, Recipients{}))
			for i, step := range []struct {
				password   string
				to         Recipients
				key, wrong Identities
				files      []string
			}{
				{"hunter2", Recipients{}, nil, nil, plain},
				{"hunter2", first, firstKey, secondKey, encrypted},
				{"hunter3", first, firstKey, nil, encrypted},
				{"hunter3", second, secondKey, firstKey, encrypted},
				{"hunter3", Recipients{}, nil, nil, plain},
			} {
				s := snapshot(step.password)
				c, _, err := place.Read(t.Context(), "b", false)
				must(t, err)
				if c.Is(s, step.to) {
					t.Errorf("step %d: the outdated copy counts as current", i)
				}
				must(t, c.Location.Save(t.Context(), s, Summary{Build: "b"}, step.to))
				c, others, err := place.Read(t.Context(), "b", true)
				must(t, err)
				entries, _ := os.ReadDir(c.Location.Dir)
				if names := slices.Sorted(maps.Keys(c.files)); !c.Is(s, step.to) || !slices.Equal(names, step.files) || len(entries) != len(names) || len(others) != 1 || !others[0].HasPlaintext() {
					t.Errorf("step %d: the copy is %q of %d files, beside %d others", i, names, len(entries), len(others))
				}
				if opened, err := c.Open(step.key); err != nil || opened.Cluster != "sno" || !maps.EqualFunc(opened.Files, s.Files, bytes.Equal) {
					t.Errorf("step %d: it opens as %q: %v", i, opened, err)
				}
				if step.to.IsZero() {
					continue
				}
				if _, err := c.Open(step.wrong); !errors.Is(err, ErrWrongKey) || bytes.Contains(slices.Concat(c.files[encryptedName], c.files[manifestName]), []byte("hunter")) {
					t.Errorf("step %d: readable without the key: %v", i, err)
				}
			}
			for dir, want := range map[Location]int{place: 2, place.Join("b"): 1, place.Join("absent"): 0} {
				if all, err := dir.ReadAll(t.Context()); err != nil || len(all) != want {
					t.Errorf("%s has %d copies, want %d: %v", dir, len(all), want, err)
				}
			}
		})
	}
}

func saved(t *testing.T, s Snapshot, to Recipients) Copy {
	t.Helper()
	place := Location{Dir: t.TempDir()}
	must(t, place.Join("b").Save(t.Context(), s, Summary{CopyID: "ABC"}, to))
	c, _, err := place.Read(t.Context(), "b", false)
	must(t, err)
	return c
}

func TestDamageToAnyFileIsSeenAndNeverOpened(t *testing.T) {
	encryptTo, key := keyPair(t)
	s := snapshot("hunter2")
	for _, to := range []Recipients{{}, encryptTo} {
		whole := saved(t, s, to)
		for name, data := range whole.files {
			damages := [][]byte{nil, make([]byte, len(data)), bytes.Replace(data, []byte("ABC"), []byte("ABD"), 1), bytes.Replace(data, []byte("hunter2"), []byte("hunter3"), 1)}
			for at := 0; at < len(data)-1; at += 128 { // which meets each end of a file in a tar archive
				flipped := slices.Clone(data)
				flipped[at] ^= 1
				damages = append(damages, data[:at], flipped)
			}
			for _, damaged := range slices.DeleteFunc(damages, func(d []byte) bool { return bytes.Equal(d, data) }) {
				c := Copy{files: maps.Clone(whole.files)}
				c.files[name] = damaged
				opened, err := c.Open(key)
				if c.Is(s, to) || err != nil && !errors.Is(err, ErrDamaged) || err == nil && !maps.EqualFunc(opened.Files, s.Files, bytes.Equal) {
					t.Fatalf("with %d bytes of %s: current is %t, and it opens as %q: %v", len(damaged), name, c.Is(s, to), opened, err)
				}
			}
		}
	}
}

func TestACrashBetweenTheTwoFormsLeavesOneThatOpens(t *testing.T) {
	to, key := keyPair(t)
	plain, encrypted := saved(t, snapshot("plain"), Recipients{}), saved(t, snapshot("encrypted"), to)
	for want, manifestOf := range map[string]Copy{"plain": plain, "encrypted": encrypted} {
		both := Copy{files: maps.Clone(plain.files)}
		both.files[encryptedName], both.files[manifestName] = encrypted.files[encryptedName], manifestOf.files[manifestName]
		opened, err := both.Open(key)
		if err != nil || !maps.EqualFunc(opened.Files, snapshot(want).Files, bytes.Equal) || both.Is(snapshot(want), to) || both.Is(snapshot(want), Recipients{}) {
			t.Errorf("with the %s manifest, it opens as %q, or counts as finished: %v", want, opened, err)
		}
	}
}

func TestBuildsAreOrderedByTheClockOnlyAsALastResort(t *testing.T) {
	early, late := time.Unix(1, 0), time.Unix(2, 0)
	for name, c := range map[string]struct {
		older, newer Summary
		certain      bool
	}{
		"the clock was set back":      {Summary{Order: 1, Sealed: late}, Summary{Order: 2, Sealed: early}, true},
		"after the first release":     {Summary{Rebuilt: true, Sealed: late}, Summary{Order: 1, Sealed: early}, true},
		"the first release's rebuild": {Summary{Sealed: late}, Summary{Rebuilt: true, Sealed: early}, true},
		"its second install":          {Summary{Install: "a", Rebuilt: true, Sealed: early}, Summary{Install: "b", Sealed: late}, false},
	} {
		c.older.Build, c.newer.Build = "older", "newer"
		before, certain := c.older.Before(c.newer)
		if after, _ := c.newer.Before(c.older); !before || after || certain != c.certain {
			t.Errorf("%s: before is %t, after %t, certain %t", name, before, after, certain)
		}
	}
}

func TestLocationsReadBackAsTheyAreWritten(t *testing.T) {
	for text, dir := range map[string]string{
		"/srv/backup": "/srv/backup", "./a:b": "./a:b", "root@vault:/srv/backup": "/srv/backup", "vault:backup": "backup",
		"ssh://root@vault:2222/srv/backup": "/srv/backup", "ssh://vault/~/backup": "~/backup",
	} {
		if place := Parse(text); place.String() != text || place.Dir != dir {
			t.Errorf("%s is read as %s, with the folder %s", text, place, place.Dir)
		}
	}
}

func TestProbeWritesNothing(t *testing.T) {
	for _, host := range []*remote.Host{nil, shellHost()} {
		dir := t.TempDir()
		must(t, os.WriteFile(dir+"/file", nil, 0o600))
		must(t, Location{host, dir + "/new/folder"}.Probe(t.Context()))
		err := Location{host, dir + "/file"}.Probe(t.Context())
		if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
			t.Errorf("a file passes for a folder, or %d entries are left: %v", len(entries), err)
		}
	}
}
