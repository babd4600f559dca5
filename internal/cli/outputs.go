package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/view"
)

func newOutputs(a *app) *cobra.Command {
	var showSecrets bool
	cmd := a.onObject(&cobra.Command{
		Use:   "outputs NAME [KEY]",
		Short: "Show a stack's outputs, or print the bare value of one",
	}, func(ctx context.Context, o *view.Object, rest []string) error {
		if len(rest) == 0 {
			return a.showOutputs(ctx, o, showSecrets)
		}
		return a.showOutput(ctx, o, view.OutputsQuery{Name: rest[0], ShowSecrets: showSecrets})
	})
	cmd.Flags().BoolVar(&showSecrets, "show-secrets", false, "show secret values too, from the outputs' Secret, if you may read it")
	cmd.ValidArgsFunction = a.completeOutputs
	return a.withJSON(cmd)
}

func (a *app) showOutputs(ctx context.Context, o *view.Object, showSecrets bool) error {
	outputs, err := a.reader.Outputs(ctx, o, view.OutputsQuery{ShowSecrets: showSecrets})
	if err != nil {
		return err
	}
	escaped, err := escapedJSON(items[view.Output]{outputs})
	if err == nil {
		err = a.show(json.RawMessage(escaped), func() { a.printOutputs(o, outputs) })
	}
	var reasons []string
	for _, output := range outputs {
		if output.Unavailable != "" && !slices.Contains(reasons, output.Unavailable) {
			reasons = append(reasons, output.Unavailable)
		}
	}
	switch missing := "values are missing: " + strings.Join(reasons, "; "); {
	case err != nil:
		return err
	case len(reasons) > 0 && showSecrets:
		return errors.New(missing)
	case len(reasons) > 0:
		a.err.linef("The status has only the outputs' names, and %s.", missing)
	case slices.ContainsFunc(outputs, func(output view.Output) bool { return output.Masked != nil }):
		a.err.linef("Secret values are hidden; --show-secrets shows them.")
	}
	return nil
}

// printOutputs does not use printer.table, which would change the white space in a value.
func (a *app) printOutputs(o *view.Object, outputs []view.Output) {
	if len(outputs) == 0 {
		a.err.linef("%s has no outputs.", view.ShortName(o.Ref))
		return
	}
	width := len("NAME")
	for _, output := range outputs {
		width = max(width, utf8.RuneCountInString(oneLine(output.Name)))
	}
	a.out.linef("%-*s   VALUE", width, "NAME")
	for _, output := range outputs {
		value := "(not shown)"
		if output.Value != nil {
			value = oneLineValue(output.Value)
		} else if output.Masked != nil {
			value = oneLineValue(output.Masked)
		}
		a.out.linef("%-*s   %s", width, oneLine(output.Name), value)
	}
}

// oneLineValue writes a string as it is if all of it prints, and anything else as JSON.
func oneLineValue(value json.RawMessage) string {
	if text := bareValue(value); text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return text
	}
	escaped, _ := escapedJSON(value) // It is JSON already.
	return string(escaped)
}

// bareValue is a string as it is, and anything else as JSON.
func bareValue(value json.RawMessage) string {
	var text string
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}

// showOutput prints a true value or fails, so that no script takes a placeholder for one.
func (a *app) showOutput(ctx context.Context, o *view.Object, q view.OutputsQuery) error {
	if q.Name == "" {
		return errors.New("the output's name is empty")
	}
	outputs, err := a.reader.Outputs(ctx, o, q)
	if err != nil {
		return err
	}
	output := outputs[0]
	switch {
	case output.Unavailable != "":
		return fmt.Errorf("cannot show the output %s: %s", output.Name, output.Unavailable)
	case output.Value == nil:
		return fmt.Errorf("the output %s is secret, or has a secret part; give --show-secrets to print it", output.Name)
	}
	escaped, err := escapedJSON(output.Value)
	if err != nil {
		return err
	}
	return a.show(json.RawMessage(escaped), func() {
		text := bareValue(output.Value)
		if a.interactive(a.out.w) { // A script needs the exact value.
			text = mask.Plain(text)
		}
		a.out.linef("%s", text)
	})
}

func (a *app) completeOutputs(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) != 1 || a.connect() != nil {
		return a.completeObjects(cmd, args, typed)
	}
	o, err := a.find(cmd.Context(), args[0])
	if err != nil {
		return offer(nil, typed)
	}
	return offer(o.OutputNames(), typed)
}
