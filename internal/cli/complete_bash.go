package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"
)

// Cobra's script escapes a match only if it is the only one. But bash also inserts what several matches begin with, so it
// would leave the quote of a["b"] open, and expand the $ of a URN.
var escapeEveryMatch = strings.NewReplacer(`        if (( ${#COMPREPLY[@]} == 1 )); then
            COMPREPLY[0]=$(printf "%q" "${COMPREPLY[0]}")
`, `        # Holdfast escapes several too, since bash inserts what they begin with.
        if (( ${#COMPREPLY[@]} > 0 )); then
            IFS=$'\n' read -ra COMPREPLY -d '' < <(printf "%q\n" "${COMPREPLY[@]}")
`)

// addCompletion adds cobra's command for completion scripts, with a script for bash that can complete addresses.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	bash, _, _ := root.Find([]string{"completion", "bash"}) // It has just been added.
	bash.RunE = func(cmd *cobra.Command, _ []string) error {
		bare, _ := cmd.Flags().GetBool("no-descriptions")
		var script strings.Builder
		if err := root.GenBashCompletionV2(&script, !bare); err != nil {
			return err
		}
		_, err := io.WriteString(cmd.OutOrStdout(), escapeEveryMatch.Replace(script.String()))
		return err
	}
}
