package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) withYes(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "do not ask first")
	return cmd
}

// confirm states a consequence, and returns nil if the user accepts it.
func (a *app) confirm(ctx context.Context, consequence string) error {
	if a.yes {
		return nil
	}
	a.err.linef("%s", consequence)
	if !a.interactive(a.in) {
		return errors.New("there is no terminal to ask on; give --yes to go ahead")
	}
	_, _ = fmt.Fprint(a.err.w, "Go ahead? [y/N] ")
	// A read cannot be interrupted, so it has a goroutine of its own, and Ctrl-C still ends the question.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.in).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("not confirmed; nothing was changed")
}
