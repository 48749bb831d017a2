package wizard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/ui/prompt"
)

// lookUp runs load until it works or the user gives up on it; instead is the
// label of that option. Turning back, from the wait too, is prompt.ErrBack.
func (w *wizard) lookUp(ctx context.Context, header prompt.Page, doing, instead string, load func(context.Context) error) error {
	for {
		var failure error
		if err := w.ask.Wait(ctx, doing, func(ctx context.Context) { failure = load(ctx) }); err != nil || failure == nil {
			return err
		}
		header.Intro, header.Findings = "", inFormWords(engine.VerdictStop.Because(failure))
		const back, goOn, quit = 0, 2, 3
		options := append([]prompt.Option{{Label: "Go back"}, {Label: "Try again"}, {Label: instead}}, printOption(header.Findings)...)
		switch choice, err := w.ask.Choose(ctx, prompt.Menu{Page: header, Options: options, NoTypeAhead: true}); {
		case err != nil, choice == goOn:
			return err
		case choice == back:
			return prompt.ErrBack
		case choice == quit:
			return refusal(header.Findings)
		}
	}
}

// list returns the values to choose from, or nil if the field is to be typed.
func (w *wizard) list(ctx context.Context, header prompt.Page, f answers.Field) ([]prompt.Option, error) {
	if f.Key == "cluster.version" {
		return w.versions(), nil
	}
	list, ok := w.Lists[f.Key]
	if !ok {
		return nil, nil
	}
	for _, s := range servers() {
		if strings.HasPrefix(f.Key, s.section+".") {
			if err := w.trust(ctx, header, s); errors.Is(err, errAgain) {
				return nil, prompt.ErrPageBack
			} else if err != nil {
				return nil, err
			}
		}
	}
	var options []prompt.Option
	a := w.answers()
	err := w.lookUp(ctx, header, "Listing the "+list.Of, "Type the name instead", func(ctx context.Context) (err error) {
		if options, err = list.Load(ctx, a); err == nil && len(options) == 0 {
			err = engine.Failed("Proxmox shows this token no %s", list.Of).WithHint("it lists only what the token has rights on")
		}
		return err
	})
	given := w.draft.Get(f.Key)
	switch {
	case err != nil || len(options) == 0:
		return nil, err
	case given != "" && !slices.ContainsFunc(options, func(o prompt.Option) bool { return o.Value == given }):
		options = append(options, prompt.Option{Label: given, Detail: "not among the " + list.Of, Value: given})
	}
	return options, nil
}

// typeIt is the value of an option that turns a list into a text field.
const typeIt = "\x00"

// versions lists the streams that snowiz knows of, and the way to type any other.
func (w *wizard) versions() (options []prompt.Option) {
	use, known := w.uses["cluster.version"], answers.Streams(w.answers().Cluster.Distribution)
	if given := cmp.Or(w.draft.Get("cluster.version"), use.Default); !slices.Contains(known, given) {
		options = append(options, prompt.Option{Label: given, Value: given})
	}
	for _, stream := range known {
		options = append(options, prompt.Option{Label: stream, Detail: "its newest release", Value: stream})
	}
	return append(options, prompt.Option{Label: "Another", Detail: "type a version, or an exact release", Value: typeIt})
}

// server is a machine on the LAN whose certificate may be self-signed.
type server struct {
	section  string
	endpoint func(*answers.Answers) answers.Endpoint
	where    func(*answers.Answers) string // says where the user finds its fingerprint
}

func servers() []server {
	return []server{
		{"proxmox", func(a *answers.Answers) answers.Endpoint { return a.Proxmox.Endpoint },
			func(*answers.Answers) string {
				return "compare it with the one that Proxmox shows for the node under System > Certificates"
			}},
		{"dns.local", func(a *answers.Answers) answers.Endpoint { return a.DNS.Local.Endpoint },
			func(a *answers.Answers) string {
				return "compare it with the one that your browser shows for " + answers.DNSProviderNamed(a.DNS.Local.Provider).Title + "'s certificate"
			}},
	}
}

// trust has the user confirm a certificate that nothing vouches for, before any
// secret goes to that server. Refusing it is errAgain.
func (w *wizard) trust(ctx context.Context, header prompt.Page, s server) error {
	endpoint := s.endpoint(w.answers())
	if endpoint.URL == "" || w.trusted[fmt.Sprint(endpoint)] {
		return nil
	}
	var certificate *Certificate
	err := w.lookUp(ctx, header, "Connecting to "+endpoint.URL, "Go on without connecting", func(ctx context.Context) (err error) {
		certificate, err = w.Inspect(ctx, endpoint)
		return err
	})
	if err == nil && certificate != nil {
		if err = w.confirm(ctx, header, s, *certificate, endpoint.Fingerprint != ""); err == nil {
			endpoint.Fingerprint = certificate.Fingerprint
			w.set(s.section+".fingerprint", certificate.Fingerprint)
		}
	}
	if errors.Is(err, prompt.ErrBack) {
		return errAgain
	}
	w.trusted[fmt.Sprint(endpoint)] = err == nil
	return err
}

func (w *wizard) confirm(ctx context.Context, header prompt.Page, s server, c Certificate, changed bool) error {
	menu := prompt.Menu{Page: header, NoTypeAhead: true, Options: []prompt.Option{{Label: "It matches: trust this certificate"}, {Label: "Go back"}}}
	half := len(c.Fingerprint) / 2 // on two lines, to fit 80 columns
	menu.Intro = fmt.Sprintf("No certificate authority known here vouches for %s, as is usual at home.", c.Host)
	finding := engine.VerdictAsk.Say("Is this its SHA-256 fingerprint?\n\n  %s\n  %s\n  %s\n", c.Fingerprint[:half], c.Fingerprint[half+1:], c.Subject)
	if changed {
		menu.Intro, menu.Chosen = fmt.Sprintf("The certificate of %s is not the one that the answers name.", c.Host), 1
	}
	menu.Findings = []engine.Outcome{finding.WithHint("%s", s.where(w.answers()))}
	choice, err := w.ask.Choose(ctx, menu)
	if err == nil && choice == 1 {
		return prompt.ErrBack
	}
	return err
}
