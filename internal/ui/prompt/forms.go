package prompt

import (
	"context"
	"errors"

	tea "charm.land/bubbletea/v2"

	"snowiz/internal/ui/screen"
)

// framesPerSecond is high for a quick first frame and echo. A screen at rest draws none.
const framesPerSecond = 120

// forms is the Asker of a full screen. It hands one request at a time to the
// Bubble Tea model and waits for the reply.
type forms struct {
	clean    cleaner
	requests chan request
}

// request holds one of a question, a menu, or the text to show during a wait.
type request struct {
	question *Question
	menu     *Menu
	doing    string
	replies  chan reply // with room for the one reply
}

type reply struct {
	text  string
	index int
	err   error
}

// Converse keeps a full screen up while talk asks its questions.
func Converse(ctx context.Context, t screen.Terminal, clean func(string) string, talk func(context.Context, Asker) error) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	f := forms{clean, make(chan request)}
	talked := make(chan error, 1)
	go func() {
		defer end()
		talked <- talk(ctx, f)
	}()
	screenErr := t.Run(ctx, &model{requests: f.requests, ended: ctx.Done(), demo: t.Demo, theme: theme()}, tea.WithFPS(framesPerSecond))
	end()
	if err := <-talked; screenErr == nil || errors.Is(screenErr, context.Canceled) {
		return err
	}
	return screenErr
}

func (f forms) send(ctx context.Context, r request) reply {
	r.replies = make(chan reply, 1)
	select {
	case f.requests <- r:
	case <-ctx.Done():
	}
	select {
	case got := <-r.replies:
		return got
	case <-ctx.Done():
		if r.question != nil {
			return reply{text: r.question.Fields[r.question.Focus].Value, err: ctx.Err()}
		}
		return reply{err: ctx.Err()}
	}
}

func (f forms) Ask(ctx context.Context, q Question) (string, error) {
	got := f.send(ctx, request{question: new(f.clean.question(q))})
	return got.text, got.err
}

func (f forms) Choose(ctx context.Context, m Menu) (int, error) {
	got := f.send(ctx, request{menu: new(f.clean.menu(m))})
	return got.index, got.err
}

func (f forms) Wait(ctx context.Context, doing string, work func(context.Context)) error {
	working, stop := context.WithCancel(ctx)
	defer stop()
	worked := make(chan struct{})
	go func() {
		defer close(worked)
		defer stop()
		work(working)
	}()
	r := request{doing: f.clean(doing), replies: make(chan reply, 1)}
	select {
	case f.requests <- r:
	case <-working.Done():
	}
	var got reply
	select {
	case got = <-r.replies:
		stop()
	case <-working.Done():
		got.err = ctx.Err()
	}
	<-worked
	return got.err
}
