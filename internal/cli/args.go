package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// runFunc is the body of a command.
type runFunc func(ctx context.Context, args []string) error

// onCluster returns the RunE of a command that uses Kubernetes. It connects, and adds advice to any error.
func (a *app) onCluster(run runFunc) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.connect(); err != nil {
			return err
		}
		return a.advise(run(cmd.Context(), args))
	}
}

// onObject makes cmd a command whose first argument names an object. It takes as many arguments as its Use line shows.
func (a *app) onObject(cmd *cobra.Command, run func(ctx context.Context, o *view.Object, rest []string) error) *cobra.Command {
	cmd.Args = argsAsInUse
	cmd.ValidArgsFunction = a.completeObjects
	cmd.RunE = a.onCluster(func(ctx context.Context, args []string) error {
		o, err := a.find(ctx, args[0])
		if err != nil {
			return err
		}
		return run(ctx, o, args[1:])
	})
	return cmd
}

// argsAsInUse checks the number of arguments against the Use line, where [X] is optional and X... may be repeated.
func argsAsInUse(cmd *cobra.Command, args []string) error {
	most := len(strings.Fields(cmd.Use)) - 1
	if len(args) > most && !strings.HasSuffix(cmd.Use, "...") {
		return fmt.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
	}
	if len(args) < most-strings.Count(cmd.Use, "[") {
		return fmt.Errorf("missing %s; usage: %s", strings.TrimSuffix(strings.Fields(cmd.Use)[len(args)+1], "..."), cmd.UseLine())
	}
	return nil
}

// notFoundError says, with its advice, that an argument names no object.
type notFoundError string

func (e notFoundError) Error() string { return string(e) }

// find returns the object that an argument names.
func (a *app) find(ctx context.Context, arg string) (*view.Object, error) {
	candidates, name, err := parseName(arg)
	if err != nil {
		return nil, err
	}
	namespace, err := a.namespace()
	if err != nil {
		return nil, err
	}
	o, err := a.reader.Find(ctx, candidates, namespace, name)
	if notFound, ok := errors.AsType[*view.NotFoundError](err); ok {
		return nil, a.explainNotFound(arg, notFound)
	}
	return o, err
}

func (a *app) explainNotFound(arg string, notFound *view.NotFoundError) error {
	var lines []string
	for _, denied := range notFound.Denied {
		lines = append(lines, a.advise(denied).Error())
	}
	list := a.commandLine(a.program, "list", "-n", notFound.Namespace)
	lines = append(lines, fmt.Sprintf("%s was not found in namespace %s; see `%s`", arg, notFound.Namespace, list))
	return notFoundError(strings.Join(lines, "\n"))
}

// scope is what the flags select.
func (a *app) scope() (view.Scope, error) {
	namespace, err := a.namespace()
	if a.allNamespaces {
		namespace = metav1.NamespaceAll
	}
	return view.Scope{Namespace: namespace, Selector: a.selector}, err
}

// list returns the objects of every kind that the flags select.
func (a *app) list(ctx context.Context) ([]*view.Object, error) {
	scope, err := a.scope()
	if err != nil {
		return nil, err
	}
	listing, err := a.reader.List(ctx, scope)
	var forbidden []string
	for _, kind := range listing.Forbidden {
		forbidden = append(forbidden, kind.Resource.Resource)
	}
	a.remarkUnread(forbidden)
	return listing.Objects, err
}

func (a *app) remarkUnread(what []string) {
	if len(what) > 0 {
		a.err.linef("Left out, as you may not list them: %s.", contract.List(what))
	}
}

// rolloutName returns the name in an argument such as stackrollout/first, and whether the argument has that form.
func rolloutName(arg string) (name string, ok bool) {
	word, name, _ := strings.Cut(arg, "/")
	word = strings.TrimSuffix(strings.ToLower(word), "."+rolloutview.Resource.Group)
	if name == "" || !slices.Contains([]string{"rollout", strings.ToLower(rolloutview.Kind), rolloutview.Resource.Resource}, word) {
		return arg, false
	}
	return name, true
}

// parseName reads NAME or KIND/NAME, and returns the kinds that the object may be of.
func parseName(arg string) (candidates []kinds.Kind, name string, err error) {
	candidates, name = kinds.All(), arg
	if word, rest, qualified := strings.Cut(arg, "/"); qualified {
		kind, err := parseKind(word)
		if err != nil {
			return nil, "", fmt.Errorf("%w, and give a namespace with -n", err)
		}
		candidates, name = []kinds.Kind{kind}, rest
	}
	if name == "" || strings.Contains(name, "/") {
		return nil, "", fmt.Errorf("%q names no object; give NAME or KIND/NAME", arg)
	}
	return candidates, name, nil
}

// parseKind finds a kind by any name that kubectl would take for it.
func parseKind(word string) (kinds.Kind, error) {
	var known []string
	for _, kind := range kinds.All() {
		name := strings.TrimSuffix(strings.ToLower(word), "."+kind.Resource.Group)
		if name != "" && slices.Contains([]string{strings.ToLower(kind.Name), kind.Resource.Resource, kind.ShortName}, name) {
			return kind, nil
		}
		known = append(known, strings.ToLower(kind.Name))
	}
	return kinds.Kind{}, fmt.Errorf("unknown kind %q; use %s", word, strings.Join(known, " or "))
}

// nameFrom spells an object's name as arguments, for a user whose current namespace is the given one.
func nameFrom(namespace string, ref contract.ObjectRef) string {
	if ref.Namespace == namespace {
		return view.ShortName(ref)
	}
	return view.ShortName(ref) + " -n " + ref.Namespace
}
