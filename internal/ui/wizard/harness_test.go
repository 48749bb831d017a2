package wizard

import (
	"context"
	"io/fs"
	"net/netip"
	"strings"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/screen"
	st "snowiz/internal/ui/screen/screentest"
)

const (
	pullSecret = `{"auths":{"quay.io":{"auth":"dXNlcjpzZWNyZXQtbWFya2Vy"}}}`
	token      = "token-marker"
	publicKey  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f me@desk"
	complete   = `
cluster: {name: sno, baseDomain: lab.example, version: "4.20", pullSecret: "file:~/pull-secret.json"}
node: {address: 192.0.2.50/24, gateway: 192.0.2.1, nameservers: [192.0.2.1]}
proxmox: {url: pve.lab.example, tokenID: "snowiz@pve!wizard", tokenSecret: token-marker, node: pve1, storage: local-lvm, isoStorage: local, bridge: vmbr0}
`
)

var fingerprint = strings.Repeat("AB:", 31) + "CD"

// session is a wizard on an emulated terminal of 80x24, in a small made-up world.
type session struct {
	*st.Emulator
	t          *testing.T
	world      World
	draft      *answers.Draft
	checks     func(*answers.Answers) []engine.Check
	selfSigned bool
	demo       bool
	lines      bool
	wait       func() error
	result     Result
	saved      *answers.Draft
}

func listOf(what string, options ...prompt.Option) List {
	for i := range options {
		options[i].Value = options[i].Label
	}
	return List{Of: what, Load: func(context.Context, *answers.Answers) ([]prompt.Option, error) { return options, nil }}
}

func newSession(t *testing.T, file string) *session {
	t.Parallel()
	s := &session{t: t, draft: answers.NewDraft(), checks: func(*answers.Answers) []engine.Check { return nil }}
	if file != "" {
		var problems answers.Problems
		if s.draft, problems = answers.Read("answers.yaml", []byte(file)); problems != nil {
			t.Fatal(problems)
		}
	}
	s.world = World{
		Sources: answers.Sources{Home: "/home/me", ReadFile: func(path string) ([]byte, error) {
			if text, ok := map[string]string{"/home/me/pull-secret.json": pullSecret, "/home/me/.ssh/id_ed25519.pub": publicKey}[path]; ok {
				return []byte(text), nil
			}
			return nil, fs.ErrNotExist
		}},
		Found: map[string]string{"cluster.sshKeys": "file:~/.ssh/id_ed25519.pub"},
		Lists: map[string]List{
			"proxmox.node":       listOf("nodes", prompt.Option{Label: "pve1", Detail: "16 cores, 52 GiB free"}),
			"proxmox.storage":    listOf("storages", prompt.Option{Label: "local-lvm", Detail: "700 GiB free"}, prompt.Option{Label: "tank", Detail: "2 TiB free"}),
			"proxmox.isoStorage": listOf("storages", prompt.Option{Label: "isos"}, prompt.Option{Label: "local"}),
			"proxmox.bridge":     listOf("bridges", prompt.Option{Label: "vmbr0"}),
		},
		Inspect: func(_ context.Context, e answers.Endpoint) (*Certificate, error) {
			if !s.selfSigned || e.Fingerprint == fingerprint {
				return nil, nil
			}
			return &Certificate{Host: "pve.lab.example", Subject: "CN=pve1", Fingerprint: fingerprint}, nil
		},
		Check: func(ctx context.Context, a *answers.Answers, wanted func([]string) bool) (outcomes []engine.Outcome) {
			for _, c := range s.checks(a) {
				if wanted(c.Keys) {
					o := c.Run(ctx)
					o.Check = c.Name
					outcomes = append(outcomes, o)
				}
			}
			return outcomes
		},
		TokenCommands: []string{"pveum user add snowiz@pve", "pveum user token add snowiz@pve wizard --privsep 0"},
		Applied:       func(*answers.Answers) *answers.Draft { return nil },
		Prefetch:      func(context.Context, *answers.Answers) string { return "" },
		FreeAddress: func(_ context.Context, a *answers.Answers) netip.Addr {
			last := a.Node.Address.Addr()
			for range len(a.Nodes) + len(a.Network.APIAddress.AsSlice())/4 + 1 {
				last = last.Next()
			}
			return last
		},
		Save: func() error {
			s.saved = s.draft.Clone()
			return nil
		},
	}
	return s
}

func check(name string, outcome engine.Outcome, keys ...string) engine.Check {
	return engine.Check{Name: name, Keys: keys, Run: func(context.Context) engine.Outcome { return outcome }}
}

func (s *session) start(start Start) {
	emulator, tty, _ := st.Open(s.t, 80, 24)
	terminal := screen.Terminal{In: tty, Out: tty, Env: []string{"TERM=xterm-256color"}, Demo: s.demo}
	talk := func(ctx context.Context, ask prompt.Asker) (err error) {
		s.result, err = Run(ctx, ask, s.world, s.draft, start)
		return err
	}
	s.Emulator, s.wait = emulator, st.Go(s.t, func(ctx context.Context) error {
		if s.lines {
			return talk(ctx, prompt.NewLines(terminal, engine.Printable))
		}
		return prompt.Converse(ctx, terminal, engine.Printable, talk)
	})
}

// at waits for a screen, then types.
func (s *session) at(text string, keys ...string) {
	s.t.Helper()
	s.Await(text)
	s.Type(keys...)
}

// golden waits for a screen, and compares it with its golden file.
func (s *session) golden(name string, texts ...string) {
	s.t.Helper()
	s.Await(texts...)
	s.Golden(name)
}

// installs waits for the end, and returns the answers as a later run would load them.
func (s *session) installs() *answers.Answers {
	s.t.Helper()
	if err := s.wait(); err != nil || !s.result.Install {
		s.t.Fatalf("ended with %+v, %v", s.result, err)
	}
	draft, problems := answers.Read("saved.yaml", s.saved.Marshal())
	a, more := draft.Resolve(s.world.Sources)
	if problems != nil || more != nil {
		s.t.Fatal(problems, more)
	}
	for _, secret := range []string{token, "dXNlcj"} {
		if strings.Contains(s.Written(), secret) {
			s.t.Errorf("%q reached the terminal", secret)
		}
	}
	return a
}

func enters(n int) string { return strings.Repeat(st.Enter, n) }
