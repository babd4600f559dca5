package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"holdfast.dev/holdfast/internal/view/runview"
)

// pastFlags are those of the commands that read past runs.
type pastFlags struct {
	run             string
	asAdministrator bool
}

func (f *pastFlags) bind(a *app, cmd *cobra.Command, runUsage string) {
	cmd.Flags().StringVar(&f.run, "run", "", runUsage)
	cmd.Flags().BoolVar(&f.asAdministrator, "admin", false,
		"ask in the operator's namespace, to see a deleted namespace's runs and the destroys of orphan records too")
	a.withOperatorNamespace(cmd)
	_ = cmd.RegisterFlagCompletionFunc("run", func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completeRuns(cmd.Context(), args, *f, typed)
	}) // The flag exists.
}

// subject says whose runs the arguments and flags ask for. The object need not exist.
func (a *app) subject(args []string, f pastFlags) (s runview.Subject, err error) {
	s = runview.Subject{IncludeDeleted: f.asAdministrator, OperatorNamespace: a.operatorNamespace}
	if len(args) > 0 {
		if s.Kinds, s.Name, err = parseName(args[0]); err != nil {
			return s, err
		}
		if len(validation.IsDNS1123Subdomain(s.Name)) > 0 {
			return s, fmt.Errorf("%q names no object; a name has lower-case letters, digits, dots and dashes", s.Name)
		}
	}
	s.Namespace, err = a.namespace()
	return s, err
}

// completionPatience is how long a shell waits for the archive, before it gets only the runs in the status.
const completionPatience = 2 * time.Second

// completeRuns offers an object's runs, newest first.
func (a *app) completeRuns(ctx context.Context, args []string, f pastFlags, typed string) ([]string, cobra.ShellCompDirective) {
	subject, err := a.subject(args, f)
	if len(args) == 0 || err != nil || a.connect() != nil {
		return offer(nil, typed)
	}
	q := runview.HistoryQuery{Subject: subject, Limit: defaultHistoryLimit, Patience: completionPatience}
	history, _ := runview.ReadHistory(ctx, a.reader, q)
	var offers []string
	for _, run := range history.Runs {
		if strings.HasPrefix(run.Name, typed) {
			offers = append(offers, cobra.CompletionWithDesc(oneLine(run.Name), oneLine(a.describeRun(run))))
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// describeRun is a run in a few words.
func (a *app) describeRun(run runview.Run) string {
	if run.EndedAt == nil {
		return run.Operation + ", not ended"
	}
	return fmt.Sprintf("%s, %s %s ago", run.Operation, run.Outcome, a.age(run.EndedAt.Time))
}

var leadingDays = regexp.MustCompile(`^(\d{1,4})([dw])(.*)$`)

const day = 24 * time.Hour

// parseMoment reads a time, a date, or a duration before now. A date and a time without a zone are in UTC, as all times
// that are printed. end differs from start only for a date, and is then the end of that day.
func parseMoment(text string, now time.Time) (start, end time.Time, _ error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return date, date.Add(day), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return at.Truncate(time.Second), at.Truncate(time.Second), nil
		}
	}
	var days time.Duration
	if parts := leadingDays.FindStringSubmatch(text); parts != nil {
		count, _ := strconv.Atoi(parts[1]) // It is a few digits.
		days, text = time.Duration(count)*map[string]time.Duration{"d": day, "w": 7 * day}[parts[2]], "0s"+parts[3]
	}
	rest, err := time.ParseDuration(text)
	if err != nil || rest < 0 {
		return start, end, errors.New("give a duration such as 36h or 7d, a date such as 2027-03-09, or a time such as 2027-03-09T14:00:00+01:00")
	}
	at := now.Add(-days).Add(-rest).Truncate(time.Second)
	return at, at, nil
}
