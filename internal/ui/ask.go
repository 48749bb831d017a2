package ui

import (
	"context"

	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/screen"
)

// Converse runs talk with forms where the terminal can show them, and with line prompts elsewhere.
func (c Console) Converse(ctx context.Context, talk func(context.Context, prompt.Asker) error) error {
	if c.fullScreen() {
		return prompt.Converse(ctx, c.terminal(), c.clean, talk)
	}
	return talk(ctx, c.lines())
}

// lines prompts on standard error, which keeps standard output for results.
func (c Console) lines() *prompt.Lines {
	return prompt.NewLines(screen.Terminal{In: c.In, Out: c.Err, Demo: c.Demo}, c.clean)
}

// Confirm shows the lines, then asks the question. Only a yes is a yes.
func (c Console) Confirm(ctx context.Context, question string, lines []string) (bool, error) {
	c.List(lines)
	return c.lines().Confirm(ctx, question)
}

// List shows the lines that a question is about.
func (c Console) List(lines []string) {
	for _, line := range lines {
		c.show(c.Err, screen.Paragraph("  ", c.clean(line), c.width())...)
	}
}

// AskLine asks for one line. Enter alone gives the proposal.
func (c Console) AskLine(ctx context.Context, question, proposal string) (string, error) {
	return c.lines().Line(ctx, question, proposal)
}

// AskPassphrase asks without echo.
func (c Console) AskPassphrase(ctx context.Context, question string) (string, error) {
	return c.lines().Passphrase(ctx, question)
}
